#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// Adds what the charts need of a job to `options`.
analysis::LoadOptions for_page(analysis::LoadOptions options);
// Writes one page that opens offline.
void write_page(std::ostream& out, const analysis::Job& job, const ViewOptions& options);
// The same for tables that are of no single job.
void write_page_of_tables(std::ostream& out, const std::string& title, const std::vector<Table>& tables,
                          const std::vector<std::string>& notes);

} // namespace iogauge::report
