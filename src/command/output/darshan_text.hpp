#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Writes the files' counters in darshan-parser's line format.
void write_darshan_text(std::ostream& out, const analysis::Job& job, const ViewOptions& options);

} // namespace iogauge::report
