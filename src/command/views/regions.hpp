// The regions view.
#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

void write_regions_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
void write_regions_table(std::ostream& out, const analysis::Job& job, const FilesOptions& options, Format format);

} // namespace iogauge::report
