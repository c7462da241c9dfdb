// The findings view.
#pragma once

#include "report/files.hpp"

namespace iogauge::report {

void write_findings_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
void write_findings_table(std::ostream& out, const analysis::Job& job, const FilesOptions& options, Format format);
// For the summary.
void write_findings_overview(std::ostream& out, const analysis::Job& job);

} // namespace iogauge::report
