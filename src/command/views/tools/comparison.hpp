// What changed from one job to another: in total, in its findings, and by folder, file and MPI function.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Moves what lies in the folder `from` to the folder `to`. Neither ends with a slash.
void map_prefix(analysis::Job& job, std::string_view from, std::string_view to);

// The format is text, CSV or JSON. With CSV, the notes go to `aside`.
void write_comparison(std::ostream& out, std::ostream& aside, const analysis::Job& a, const analysis::Job& b,
                      const ViewOptions& options, Format format);

} // namespace iogauge::report
