#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

bool is_darshan(const FileStart& start);
analysis::Job read_darshan(const std::filesystem::path& file, const analysis::LoadOptions& options);
// From its DXT records. Null if it has none.
std::unique_ptr<analysis::Trace> read_darshan_trace(const std::filesystem::path& file);

// What `write_darshan` needs of a job.
analysis::LoadOptions for_darshan();
// `out` can seek. `trace` may be null.
Losses write_darshan(std::ostream& out, const analysis::Job& job, const analysis::Trace* trace);

} // namespace iogauge::formats
