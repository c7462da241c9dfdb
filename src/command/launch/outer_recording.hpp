// For an `iogauge run` that is itself being recorded, as when a measured script calls it.
#pragma once

#include "core/recording/store.hpp"

#include <filesystem>
#include <memory>
#include <set>

namespace iogauge::cli {

class OuterRecording {
public:
    explicit OuterRecording(uint64_t memory_budget);

    // Where the processes around this one record, or an empty path.
    [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

    // A process records in one place only, so the outer recording, if there is one, gets a copy of its file. Of a file
    // that does not fit there, it gets only the totals.
    void add(const std::filesystem::path& file);
    void add_all(const std::filesystem::path& inner);

private:
    void add_totals(const std::filesystem::path& file, int cause);

    std::filesystem::path directory_;
    recording::Budget budget_;
    std::set<recording::ImageKey> added_;
    std::unique_ptr<recording::Store> overflow_ = std::make_unique<recording::Store>();
};

} // namespace iogauge::cli
