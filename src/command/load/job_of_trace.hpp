#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// The totals of a trace that came without counters.
Job job_of(const Trace& trace, const LoadOptions& options);

} // namespace iogauge::analysis
