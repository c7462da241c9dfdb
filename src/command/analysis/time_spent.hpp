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

// The same for one rank, and for one process that is no rank. `length` is the job's, and then the time that is to be
// divided.
TimeSpent time_spent(const Job& job, const MpiRank& rank, uint64_t length);
TimeSpent time_spent(const ProcessRow& process, uint64_t length, uint64_t with_children = 0);

// For each process, how long it had a child running.
std::vector<uint64_t> times_with_children(const Job& job);

// A process's summed time in calls on files, without that in waiting for locks.
uint64_t file_time(const Totals& totals, uint64_t pipe_time);

} // namespace iogauge::analysis
