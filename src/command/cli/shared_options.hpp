// Options that several subcommands have.
#pragma once

#include "command/cli/option_kinds.hpp"
#include "command/launch/record_options.hpp"

namespace iogauge::report {
struct ViewOptions;
enum class Format : uint8_t;
} // namespace iogauge::report

namespace iogauge::cli {

inline constexpr const char* input_help =
    "A recording's directory, or a Darshan, CLOG2 or tlog file, which may be compressed with gzip";

void declare_filters(CLI::App& app, report::ViewOptions& files);
void declare_recording(CLI::App& app, RecordOptions& options);

// Where a report goes, and in which format.
struct Destination {
    std::string file; // empty or "-" for standard output
    std::optional<report::Format> chosen_format;

    // Without --format, the end of the file's name decides.
    [[nodiscard]] report::Format format() const;
};

// Adds --format and -o.
void declare_destination(CLI::App& app, Destination& destination, const std::vector<report::Format>& formats);

// Whether the file's name ends in a dot and `extension`, in any letter case.
bool has_extension(const std::string& file, std::string_view extension);

} // namespace iogauge::cli
