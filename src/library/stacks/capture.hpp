// Finds the sites of this process's own calls.
#pragma once

#include "library/runtime/thread.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Call when the settings have been read, before any call is counted. Sites are the wrappers' callers from then on.
void start_sites();
// Makes them stacks, if the settings ask for that. Calls the loader, so it is not for wrappers.
void start_stacks();

// Goes back to the wrappers' callers, because a seccomp filter forbids what libunwind needs.
void stop_stacks();

// While `monitor.notes_callers`, at the start of each wrapper. It holds until `finish_call`.
void note_caller(runtime::Thread& thread, const void* caller);

// Around dlclose: afterwards, other code may be at the addresses that have been seen.
void begin_unloading();
void end_unloading();

} // namespace iogauge::stacks
#pragma GCC visibility pop
