#pragma once

#include "command/load/temporary_file.hpp"

#include <fstream>
#include <optional>
#include <vector>

namespace iogauge::cli {

// A file that takes its name only once it is whole, so that a failure leaves an earlier one as it was.
// A device or a pipe is written directly.
class OutputFile {
public:
    enum Access : uint8_t { in_order, seeking };

    static bool is_standard_output(const std::filesystem::path& name) { return name.empty() || name == "-"; }

    // Refuses to replace one of the `inputs`, or a recording's file.
    OutputFile(const std::filesystem::path& name, const std::vector<std::filesystem::path>& inputs,
               Access access = in_order);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    std::ostream& stream();
    void finish();

private:
    void finish_standard_output();
    [[nodiscard]] std::runtime_error error() const;

    std::filesystem::path name_;
    std::filesystem::path target_;      // past any link
    std::filesystem::path partial_;     // empty if written directly
    std::optional<TemporaryFile> held_; // what is meant for standard output, while its writer may still seek
    std::ofstream stream_;
};

} // namespace iogauge::cli
