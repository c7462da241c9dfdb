// Sees streams meet the kernel, by patching the jump tables of glibc's stdio. They are no public interface, so the
// patch tests itself and undoes itself on failure. IOGAUGE_STDIO_HOOKS=0 turns it off.
#pragma once

#include "library/runtime/thread.hpp"

namespace iogauge::intercept {

// Changes nothing.
bool stdio_tables_found();

bool install_stdio_hooks();

// For hooks that were installed while streams were in use. Takes libc's lock, so it is not for wrappers.
void adopt_open_streams(runtime::Thread& thread);

} // namespace iogauge::intercept
