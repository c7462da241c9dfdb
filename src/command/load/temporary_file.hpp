#pragma once

#include "command/load/descriptor.hpp"

#include <filesystem>

namespace iogauge {

// A file in $TMPDIR or /tmp that has no name there, so that nothing is left behind however the command ends.
class TemporaryFile {
public:
    // Throws an error whose message is for the user.
    TemporaryFile();

    // A path by which this process can open the file.
    [[nodiscard]] std::filesystem::path path() const;
    // Says that writing has failed for the reason in `errno`, and what to do about it.
    [[nodiscard]] std::runtime_error error() const;

private:
    std::filesystem::path folder_;
    Descriptor descriptor_;
};

} // namespace iogauge
