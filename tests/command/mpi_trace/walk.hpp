// Reads a whole trace, and throws if it breaks a rule of analysis/trace/trace.hpp.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <map>

namespace iogauge::test {

struct WalkedCall {
    int rank = 0;
    std::string name;
    uint64_t start = 0;
    analysis::TraceEvent leave;
};

struct WalkedArrow {
    int from = 0; // ranks of the job
    int to = 0;
    int tag = 0;
    uint64_t bytes = 0;
    uint32_t communicator = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
};

struct Walk {
    // Also throws if an arrow's ends disagree about the message, unless the recording `is_damaged`.
    explicit Walk(const analysis::Trace& trace, bool is_damaged = false);

    // In the order of their ends.
    [[nodiscard]] std::vector<WalkedCall> calls_of(int rank, const std::string& name) const;

    std::vector<WalkedCall> calls;
    std::vector<WalkedArrow> arrows; // by sender, then in the order of sending
    size_t loose_ends = 0;
    std::map<int, ByDirection<uint64_t>> mpi_bytes; // by rank
    std::vector<uint64_t> times;                    // of all events
};

} // namespace iogauge::test
