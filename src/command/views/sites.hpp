// The sites view.
#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

void write_sites_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
void write_sites_table(std::ostream& out, const analysis::Job& job, const FilesOptions& options, Format format);
// One line a stack, as flame graph tools read them.
void write_folded_stacks(std::ostream& out, const analysis::Job& job, const FilesOptions& options);

} // namespace iogauge::report
