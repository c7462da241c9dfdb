// The findings view.
#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

void write_findings_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
void write_findings_table(std::ostream& out, const analysis::Job& job, const FilesOptions& options, Format format);
// The members `verdict` and `findings` of a JSON object, each after a comma.
void write_findings_members(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
// For the summary: the first finding in full, and a line for each other.
void write_findings_overview(std::ostream& out, const analysis::Job& job);

} // namespace iogauge::report
