#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// Adds rows with an unknown call site for reads and writes that are in the totals but at no call site, as when a signal
// handler jumps out of a call. MPI ranks get no such rows, because the I/O beneath an MPI call has no call site by
// design.
void add_unplaced_calls(Job& job, bool per_rank);

} // namespace iogauge::analysis
