// For a wrapper whose function this C library lacks. A program can still reach it, by a reference that is not weak.
#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// A function that does the work of `name`, or else one that fails with ENOSYS.
void* substitute_for(const char* name);

} // namespace iogauge::intercept
#pragma GCC visibility pop
