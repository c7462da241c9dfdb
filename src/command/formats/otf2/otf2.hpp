#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

// An archive is the anchor file NAME.otf2, with NAME.def and the folder NAME beside it.
Losses write_otf2(const std::filesystem::path& anchor, const analysis::Trace& trace);

} // namespace iogauge::formats
