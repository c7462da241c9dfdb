// Tells what language the program was compiled from, so that advice can fit it.
#pragma once

#include "core/recording/layout.hpp"

namespace iogauge {

// Goes by the runtime library that the program itself needs.
recording::Language programs_language();

} // namespace iogauge
