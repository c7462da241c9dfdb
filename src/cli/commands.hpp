// The subcommands. Each returns the exit status, or throws an error whose message is for the user.
#pragma once

#include "report/files.hpp"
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

struct RunOptions {
    RecordOptions record;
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

enum class View : uint8_t { summary, files };

struct ReportOptions {
    std::string input;
    std::string output;
    View view = View::summary;
    report::Format format = report::Format::text;
    report::FilesOptions files;
    std::optional<size_t> top;
};
int report(ReportOptions options);

int list_events(const std::string& pattern);

// One line on standard error, in one write.
void complain(std::string_view message);

} // namespace iogauge::cli
