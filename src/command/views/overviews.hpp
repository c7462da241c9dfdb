// The short forms of other views that the summary's text includes.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Writes the first finding in full, and a line for each other.
void write_findings_overview(std::ostream& out, const analysis::Job& job);
// Writes the costliest functions and the efficiencies.
void write_mpi_overview(std::ostream& out, const analysis::Job& job);

} // namespace iogauge::report
