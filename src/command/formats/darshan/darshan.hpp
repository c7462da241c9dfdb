#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

bool is_darshan(const FileStart& start);
analysis::Job read_darshan(const std::filesystem::path& file, const analysis::LoadOptions& options);
// Builds a trace from the log's DXT records, or returns null if the log has none.
std::unique_ptr<analysis::Trace> read_darshan_trace(const std::filesystem::path& file);

// Returns the options with which a job must be loaded for `write_darshan`.
analysis::LoadOptions for_darshan();
// `out` must be seekable, and `trace` may be null.
Losses write_darshan(std::ostream& out, const analysis::Job& job, const analysis::Trace* trace);

} // namespace iogauge::formats
