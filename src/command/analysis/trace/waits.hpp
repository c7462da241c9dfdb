// Time that ranks spent inside MPI only because another rank was not there yet.
#pragma once

#include "command/analysis/trace/trace.hpp"

namespace iogauge::analysis {

enum class WaitPattern : uint8_t { late_sender, late_receiver, collective };

// Summed over one rank's calls of one function at one site.
struct Wait {
    WaitPattern pattern = WaitPattern::late_sender;
    int rank = 0;
    std::string function;
    std::optional<SourceLine> site;
    int awaited_rank = 0; // the one that it waited for longest
    uint64_t calls = 0;   // only the calls that had to wait
    uint64_t time = 0;
};

std::vector<Wait> find_waits(const Trace& trace);

} // namespace iogauge::analysis
