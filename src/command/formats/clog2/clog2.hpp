#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

bool is_clog2(const FileStart& start);
std::unique_ptr<analysis::Trace> read_clog2(const std::filesystem::path& file);
// `out` must be seekable.
Losses write_clog2(std::ostream& out, const analysis::Trace& trace);

} // namespace iogauge::formats
