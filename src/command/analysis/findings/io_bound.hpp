// The finding for a large part of the run that went to I/O, but to no known pattern.
#pragma once

#include "command/analysis/findings/findings.hpp"
#include "command/analysis/findings/patterns.hpp"

namespace iogauge::analysis {

inline constexpr std::string_view larger_collectives =
    "Move more in each collective call: gather several steps or variables in memory, and describe each rank's pieces "
    "with one view.";

// `is_raised` tells which patterns have a finding already.
std::optional<Finding> io_bound(const Job& job, uint64_t run, const ByPattern<bool>& is_raised);

} // namespace iogauge::analysis
