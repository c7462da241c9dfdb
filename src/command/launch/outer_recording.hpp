// For an `iogauge run` that is itself being recorded, as when a measured script calls it.
#pragma once

#include "core/recording/budget.hpp"

#include <filesystem>

namespace iogauge::cli {

class OuterRecording {
public:
    explicit OuterRecording(uint64_t memory_budget);

    // Where the processes around this one record, or an empty path.
    [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

    // A process records in one place only, so the outer recording, if there is one, gets a copy of its file. A file
    // that cannot be copied is left out, and its I/O shows there as unseen bytes.
    void add(const std::filesystem::path& file);
    void add_all(const std::filesystem::path& inner);

private:
    std::filesystem::path directory_;
    recording::Budget budget_;
    uint64_t copies_ = 0;
};

} // namespace iogauge::cli
