#pragma once

#include <cstdint>

namespace iogauge::trap {

// Makes the measured system calls of this process and all its descendants stop at the tracer, for good.
// Returns 0 or an errno value.
int install_filter();

// As ptrace reports it for a call of this processor's own instruction set.
uint32_t native_architecture();

} // namespace iogauge::trap
