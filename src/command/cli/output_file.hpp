#pragma once

#include <filesystem>
#include <fstream>

namespace iogauge::cli {

// A file that takes its name only once it is whole, so that a failure leaves an earlier one as it was.
// A device or a pipe is written directly.
class OutputFile {
public:
    // Refuses to replace `input`, or a recording's file.
    OutputFile(const std::filesystem::path& name, const std::filesystem::path& input);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    std::ostream& stream() { return stream_; }
    void finish();

private:
    [[nodiscard]] std::runtime_error error() const;

    std::filesystem::path name_;
    std::filesystem::path target_;  // past any link
    std::filesystem::path partial_; // empty if written directly
    std::ofstream stream_;
};

} // namespace iogauge::cli
