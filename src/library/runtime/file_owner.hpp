// Tells the program's files from the MPI library's. A callback or a signal handler may use them inside an MPI call.
#pragma once

#include "library/runtime/thread.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// Call when `thread` has opened `file`.
void note_opener(const Thread& thread, File& file);

} // namespace iogauge::runtime
#pragma GCC visibility pop
