// A trace as a table, with a row for each call, state and event.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/output/table.hpp"

namespace iogauge::formats {

// The table refers to the trace, which must therefore outlive it.
report::Table calls_table(const analysis::Trace& trace);

} // namespace iogauge::formats
