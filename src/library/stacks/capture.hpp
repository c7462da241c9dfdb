// Finds the sites of this process's own calls.
#pragma once

#include "library/runtime/thread.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Call this after the settings are read and before any call is counted. From then on, a call site is the wrapper's
// return address.
void start_sites();
// Switches to whole stacks if the settings ask for them. It calls the loader, so wrappers must not call it.
void start_stacks();

// Goes back to the wrappers' callers, because a seccomp filter forbids what libunwind needs.
void stop_stacks();

// Each wrapper calls this first while `monitor.notes_callers` is set. The caller is remembered until `finish_call`.
void note_caller(runtime::Thread& thread, const void* caller);

// Call these before and after dlclose. They invalidate cached addresses, at which other code may be loaded later.
void begin_unloading();
void end_unloading();

} // namespace iogauge::stacks
#pragma GCC visibility pop
