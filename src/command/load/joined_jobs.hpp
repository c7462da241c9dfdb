// Makes one job of several that were read apart. Files are matched by their paths, and ranks by their numbers.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

// `options` are those that the jobs were loaded with. The result holds only what all of them hold.
Job join(std::vector<Job> jobs, const LoadOptions& options);

} // namespace iogauge::analysis
