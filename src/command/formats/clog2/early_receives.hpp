#pragma once

#include "command/formats/clog2/index.hpp"

namespace iogauge::formats::clog2 {

// If clocks disagreed, a receive may have been logged before its send. This finds the smallest delays that put every
// receive at or after its send, and stores them in `index`, from which `trace` reads its events.
void put_off_early_receives(analysis::Trace& trace, Index& index);

} // namespace iogauge::formats::clog2
