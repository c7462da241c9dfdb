#pragma once

#include "formats/format.hpp"

namespace iogauge::formats {

Losses write_perfetto(std::ostream& out, const analysis::Trace& trace);

} // namespace iogauge::formats
