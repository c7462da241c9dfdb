#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Returns the sites view with a row for each source line, in which all its operations and ranks are summed.
Table source_lines_table(const analysis::Job& job, const ViewOptions& options);

} // namespace iogauge::report
