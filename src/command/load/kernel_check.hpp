// Holds the kernel's account of each process against what was recorded. docs/internals/kernel-check.md explains how.
#pragma once

#include "command/load/process_tree.hpp"

namespace iogauge::analysis {

// Fills in the job's and its processes' unseen bytes, and their use of resources. `overflowed` are the bytes of
// programs that had no file, if no launcher's file took them.
void check_against_kernel(Job& job, const ProcessTree& tree, ByDirection<uint64_t> overflowed);

} // namespace iogauge::analysis
