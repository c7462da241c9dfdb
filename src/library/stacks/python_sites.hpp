// Adds the Python frames of a call to its native stack.
#pragma once

#include "library/runtime/call_site_table.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

struct PythonWorkspace;

extern constinit bool follows_python;

// Call this once native stacks work. It calls the loader, so wrappers must not call it.
void start_python_sites();

// Whether one of these return addresses leads out of a signal handler.
bool is_in_signal_handler(std::span<void* const> addresses);

// Returns the use of the site that has both the native frames and the thread's Python frames, or `native` if there are
// none. `workspace` is made at first need, and only one search may use it at a time.
runtime::CallSiteUse* add_python_frames(runtime::Thread& thread, PythonWorkspace*& workspace, runtime::CallKind kind,
                                        runtime::CallSiteUse* native);

} // namespace iogauge::stacks
#pragma GCC visibility pop
