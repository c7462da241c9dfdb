#pragma once

#include "command/views/files.hpp"

namespace iogauge::report {

// What `write_page` needs of a job, added to `options`.
analysis::LoadOptions for_page(analysis::LoadOptions options);
// One page that opens offline.
void write_page(std::ostream& out, const analysis::Job& job, const FilesOptions& options);

} // namespace iogauge::report
