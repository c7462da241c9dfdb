// Adds the Python frames of a call to its native stack.
#pragma once

#include "library/runtime/call_site_table.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

struct PythonWorkspace;

extern constinit bool follows_python;

// Call this once native stacks work. It calls the loader, so wrappers must not call it.
void start_python_sites();

// Whether a call with this native stack may read its thread's Python frames. `is_whole` is false if it was cut short.
bool has_sound_python_frames(std::span<void* const> addresses, bool is_whole);

// Returns the use of the site that has both the native frames and the thread's Python frames, or `native` if there are
// none. `workspace` is made at first need, and only one search may use it at a time.
runtime::CallSiteUse* add_python_frames(runtime::Thread& thread, PythonWorkspace*& workspace, runtime::CallKind kind,
                                        runtime::CallSiteUse* native);

} // namespace iogauge::stacks
#pragma GCC visibility pop
