// What `iogauge jobs` does. docs/guides/jobs.md describes it. Errors are thrown, with messages for the user.
#pragma once

#include "command/output/table.hpp"

#include <filesystem>

namespace iogauge::jobs {

struct Addition {
    std::vector<std::string> inputs;
    bool details = false; // Keeps command lines and file names.
    double seconds_each = 0;
    size_t at_once = 0; // 0 for one on each processor
};

// Complains of each input that cannot be read, and then returns false.
bool add(const std::filesystem::path& database, const Addition& addition);

// Each part is as it was typed, and selects all if it is empty.
struct Selection {
    std::string since;
    std::string until;
    std::string user;
    std::string program;
    std::string mount;
    std::string finding;
};

inline constexpr std::array view_names{"jobs", "users", "programs", "filesystems", "findings"};

struct Overview {
    std::string headline;
    std::vector<std::string> notes;
    std::vector<report::Table> tables; // as in `view_names`; they own their rows
};

Overview survey(const std::filesystem::path& database, const Selection& selection);

} // namespace iogauge::jobs
