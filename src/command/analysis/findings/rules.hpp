// What the rules share. `run` is the run's length, in nanoseconds.
#pragma once

#include "command/analysis/findings/findings.hpp"

namespace iogauge::analysis {

// Below the fixed time, a scheduler's hiccup would be a finding.
inline bool is_worth_raising(uint64_t time, uint64_t run) {
    constexpr uint64_t least_time = 20'000'000;
    return time >= least_time && time >= run / 100;
}

// A few slow calls are the storage's doing, not the program's.
inline bool are_many(uint64_t calls, uint64_t time) {
    return calls >= (time >= 1'000'000'000 ? 100 : 1000);
}

// Kinds whose time other ranks spend waiting.
inline constexpr std::string_view one_rank_io = "one_rank_io";
inline constexpr std::string_view straggler = "straggler";

std::vector<Finding> io_findings(const Job& job, uint64_t run);
// Leaves out the waiting that `io` explains.
std::vector<Finding> mpi_findings(const Job& job, uint64_t run, std::span<const Finding> io);

} // namespace iogauge::analysis
