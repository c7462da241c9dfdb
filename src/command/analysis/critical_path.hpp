// Finds the processes that decide a run's length. docs/guides/findings.md gives the rules. Times are in nanoseconds.
#pragma once

#include "command/analysis/time_spent.hpp"

namespace iogauge::analysis {

// At each moment one process is on the critical path: the busiest of those that the job's end waits for.
struct CriticalPath {
    // For each of the job's processes, the share of its work that lies on the path. MPI ranks wait for each other, so
    // each of them has 1.
    std::vector<double> shares;
    const MpiRank* busiest_rank = nullptr; // It stands for all the ranks on the path.
    TimeSpent spent = {};
};

// `run` is the job's length.
CriticalPath critical_path(const Job& job, uint64_t run);

} // namespace iogauge::analysis
