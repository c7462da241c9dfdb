// What the rules share. `run` is the run's length, in nanoseconds.
#pragma once

#include "command/analysis/findings/findings.hpp"

namespace iogauge::analysis {

// A finding must cost at least 1% of the run. It must also cost 20 ms, so that a brief scheduling delay cannot cause
// one.
inline bool is_worth_raising(uint64_t time, uint64_t run) {
    constexpr uint64_t least_time = 20'000'000;
    return time >= least_time && time >= run / 100;
}

// A pattern needs many calls, because a few slow calls point to slow storage rather than to the program.
inline bool are_many(uint64_t calls, uint64_t time) {
    return calls >= (time >= 1'000'000'000 ? 100 : 1000);
}

// These are the kinds of I/O finding in which one rank's delay makes the other ranks wait.
inline constexpr std::string_view one_rank_io = "one_rank_io";
inline constexpr std::string_view straggler = "straggler";

std::vector<Finding> io_findings(const Job& job, uint64_t run);
// Waiting that the I/O findings in `io` already explain is not reported again.
std::vector<Finding> mpi_findings(const Job& job, uint64_t run, std::span<const Finding> io);

} // namespace iogauge::analysis
