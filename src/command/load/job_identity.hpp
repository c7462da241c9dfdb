// Which of the scheduler's jobs a recording is of, and whether it holds more than one run.
#pragma once

#include "command/load/process_tree.hpp"

namespace iogauge::analysis {

// Fills in the job's `scheduler` and `user_id`, and adds a remark for each way in which it adds up separate runs.
void identify_job(Job& job, const ProcessTree& tree);

// For a recording without a launcher: the job's script in its last attempt, or else the ranks of its only run. Empty if
// the process whose status is the job's was not measured.
std::vector<const ProcessNode*> processes_that_decide_status(const std::vector<ProcessNode*>& nodes);

} // namespace iogauge::analysis
