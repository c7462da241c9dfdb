// The short forms of other views that the summary's text includes.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Writes the first finding in full, and a line for each other.
void write_findings_overview(std::ostream& out, const analysis::Job& job);
// Writes up to `top` files and folders, and what the interpreter and the system took.
void write_costliest_places(std::ostream& out, const analysis::Job& job, size_t top);
// Writes the costliest functions and the efficiencies.
void write_mpi_overview(std::ostream& out, const analysis::Job& job);

} // namespace iogauge::report
