// What the views that list file systems have in common.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// The mount point, or a name such as `(pipes)`.
std::string name_of(const analysis::Job& job, const analysis::FileSystem& system);

// Indices into the job's `file_systems`, of those that had any call: the costliest first, and pipes and the like last.
std::vector<size_t> used_file_systems(const analysis::Job& job);

} // namespace iogauge::report
