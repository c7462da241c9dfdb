// Where a job's time went. docs/guides/report.md gives the rules. Times are in nanoseconds.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// The lives of the job's processes, summed and divided into parts that do not overlap.
struct TimeSpent {
    uint64_t computing = 0;
    uint64_t io = 0; // on files
    uint64_t mpi = 0;
    uint64_t waiting = 0;
    uint64_t unknown = 0;  // what is left of a process whose processor time or time in MPI is unknown
    uint64_t on_pipes = 0; // the part of `waiting` in calls on pipes, sockets and terminals, and in poll and its kin

    [[nodiscard]] uint64_t whole() const { return computing + io + mpi + waiting + unknown; }
};

// Unknown unless calls were timed and the job's length is known.
std::optional<TimeSpent> time_spent(const Job& job);

// A process's summed time in calls on files, without that in waiting for locks.
uint64_t file_time(const Totals& totals, uint64_t pipe_time);

} // namespace iogauge::analysis
