#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// Gives the reads and writes that are in the totals but at no site a row of unknown site. A signal handler that jumps
// out of a call leaves such a one. Ranks that use MPI get none, since the calls beneath MPI's rightly have no site.
void add_unplaced_calls(Job& job, bool per_rank);

} // namespace iogauge::analysis
