#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

enum class TlogLayout : uint8_t { classic, later };

bool is_tlog(const FileStart& start);
std::unique_ptr<analysis::Trace> read_tlog(const std::filesystem::path& file);
Losses write_tlog(std::ostream& out, const analysis::Trace& trace, TlogLayout layout);

} // namespace iogauge::formats
