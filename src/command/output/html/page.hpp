#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Adds what the charts need of a job to `options`.
analysis::LoadOptions for_page(analysis::LoadOptions options);
// Writes one page that opens offline.
void write_page(std::ostream& out, const analysis::Job& job, const ViewOptions& options);

} // namespace iogauge::report
