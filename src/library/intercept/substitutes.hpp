// Fallbacks for wrapped functions that this C library lacks. A program can still call such a wrapper through a
// reference that is not weak.
#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// A function that does the work of `name`, or else one that fails with ENOSYS.
void* substitute_for(const char* name);

} // namespace iogauge::intercept
#pragma GCC visibility pop
