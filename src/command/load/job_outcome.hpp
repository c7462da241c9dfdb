// Works out what a recording's command was, how long it took, and how it and each of its processes ended.
#pragma once

#include "command/load/process_tree.hpp"

namespace iogauge::analysis {

void describe_outcome(Job& job, const ProcessTree& tree);

} // namespace iogauge::analysis
