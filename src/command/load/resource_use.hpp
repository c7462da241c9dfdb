// The processor time, memory and storage that each process used, and the whole job.
#pragma once

#include "command/load/process_tree.hpp"

namespace iogauge::analysis {

// Between them, the kernel's accounts of `roots` hold the whole job. Without any, the job's use is unknown.
void add_resource_use(Job& job, const std::vector<ProcessNode*>& nodes, const std::vector<const ProcessNode*>& roots);

} // namespace iogauge::analysis
