// The subcommands. Each returns the exit status, or throws an error whose message is for the user.
#pragma once

#include "command/views/report.hpp"
#include "library/runtime/options.hpp"

#include <string>
#include <vector>

namespace iogauge::cli {

inline constexpr int usage_error = 2;
inline constexpr int budget_broken = 3;

// What `run` and `attach` share.
struct RecordOptions : runtime::Options {
    RecordOptions() : Options(runtime::default_options) {}

    std::string directory;
    // IOGAUGE_OUTPUT named it, perhaps for a preloaded library around this run, so another may be taken in its place.
    bool is_directory_from_variable = false;
    std::string outer_directory; // of a recording that this run is itself part of
    bool quiet = false;
    bool unpacked = false;
};

enum class Staging : uint8_t { automatic, always, never };

struct RunOptions {
    RecordOptions record;
    Staging staging = Staging::automatic;
    double copy_seconds = 10;
    bool trap = false;
    std::vector<std::string> command;
};
int run(RunOptions options);

struct AttachOptions {
    RecordOptions record;
    int pid = 0;
    double seconds = 0; // 0 for no limit
    bool serve = false;
};
int attach(const AttachOptions& options);

struct ReportOptions : report::Request {
    std::string input;
    std::string output;
    std::optional<size_t> top;
    std::vector<std::string> budgets;
};
int report(ReportOptions options);

struct DiffOptions {
    std::string a;
    std::string b;
    std::string output;
    report::Format format = report::Format::text;
    report::ViewOptions files;
};
int diff(const DiffOptions& options);

struct TopOptions {
    std::string target; // a directory, or a process id
    double seconds = 1;
};
int top(const TopOptions& options);

enum class ExportFormat : uint8_t { darshan, clog2, tlog, classic_tlog, otf2, perfetto };

struct ExportOptions {
    std::string input;
    std::string output;
    ExportFormat format = ExportFormat::perfetto;
    bool arrows_to_receive_start = false;
};
int export_input(const ExportOptions& options);

struct CollectOptions {
    std::string directory;
    std::string job;
    std::optional<uint32_t> user;
};
int collect(const CollectOptions& options);

int list_events(const std::string& pattern);

// One line on standard error, in one write.
void complain(std::string_view message);

} // namespace iogauge::cli
