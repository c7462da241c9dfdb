// Patches the jump tables of glibc's stdio to see the system calls that streams make. The tables are not a public
// interface, so the patch is tested and undone on failure; IOGAUGE_STDIO_HOOKS=0 turns it off.
#pragma once

#include "library/runtime/thread.hpp"

namespace iogauge::intercept {

// Checks that the tables can be found, without patching them.
bool stdio_tables_found();

bool install_stdio_hooks();

// Registers the streams that were open before the hooks were installed. It takes a lock in libc, so wrappers must not
// call it.
void adopt_open_streams(runtime::Thread& thread);

} // namespace iogauge::intercept
