#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::openmp {

// Called at exit. LLVM's runtime does not ask this library if an earlier object is a tool, or if tools are switched
// off.
void note_if_never_asked();

} // namespace iogauge::intercept::openmp
#pragma GCC visibility pop
