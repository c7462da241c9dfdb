#pragma once

#include "command/formats/format.hpp"

namespace iogauge::formats {

// Chrome's trace event JSON, one event a line. Stops early if `out` fails.
Losses write_perfetto(std::ostream& out, const analysis::Trace& trace);

} // namespace iogauge::formats
