#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Writes a line for each call stack, as flame graph tools read them.
void write_folded_stacks(std::ostream& out, const analysis::Job& job, const ViewOptions& options);

} // namespace iogauge::report
