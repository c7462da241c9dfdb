// Finds the name that each file had at the job's end.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// A file or a folder got a new name, at a moment in nanoseconds since the job's start.
struct Renaming {
    std::string from;
    std::string to;
    uint64_t moment = 0;
};

void set_final_paths(Job& job, const std::vector<Renaming>& renames);

} // namespace iogauge::analysis
