#pragma once

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::openmp {

// Called at exit, to note that OpenMP was not measured. LLVM's runtime never calls this library's ompt_start_tool if an
// earlier object is a tool or if tools are switched off.
void note_if_never_asked();

} // namespace iogauge::intercept::openmp
#pragma GCC visibility pop
