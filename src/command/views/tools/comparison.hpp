// What changed from one job to another: in total, by file and by MPI function.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// The format is text, CSV or JSON. With CSV, the notes go to `aside`.
void write_comparison(std::ostream& out, std::ostream& aside, const analysis::Job& a, const analysis::Job& b,
                      const ViewOptions& options, Format format);

} // namespace iogauge::report
