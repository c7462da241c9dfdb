// The subcommands. Each returns the exit status, or throws an error whose message is for the user.
#pragma once

#include "report/summary.hpp"
#include "runtime/file_table.hpp"

#include <string>
#include <vector>

namespace iogauge::cli {

// What `run` and `attach` share.
struct RecordOptions {
    std::string directory;
    Level level = Level::time;
    uint32_t file_limit = runtime::default_file_limit;
    bool quiet = false;
};

enum class Staging : uint8_t { automatic, always, never };

struct RunOptions {
    RecordOptions record;
    Staging staging = Staging::automatic;
    double copy_seconds = 10;
    bool trap = false;
    std::vector<std::string> command;
};
int run(const RunOptions& options);

struct AttachOptions {
    RecordOptions record;
    int pid = 0;
    double seconds = 0; // 0 for no limit
    bool serve = false;
};
int attach(const AttachOptions& options);

struct ReportOptions {
    std::string input;
    std::string output;
    report::View view = report::View::summary;
    report::Format format = report::Format::text;
    report::FilesOptions files;
    std::optional<size_t> top;
};
int report(ReportOptions options);

int list_events(const std::string& pattern);

// One line on standard error, in one write.
void complain(std::string_view message);

} // namespace iogauge::cli
