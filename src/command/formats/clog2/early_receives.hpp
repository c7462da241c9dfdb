#pragma once

#include "command/formats/clog2/index.hpp"

namespace iogauge::formats::clog2 {

// Where clocks disagreed, a receive was logged before its send. Finds the least delays after which no arrow points
// backwards, for the index from which `trace` streams.
void put_off_early_receives(analysis::Trace& trace, Index& index);

} // namespace iogauge::formats::clog2
