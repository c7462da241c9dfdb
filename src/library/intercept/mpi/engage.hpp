#pragma once

namespace iogauge::intercept::mpi {

// Notes what the program was linked with. Called once, by the constructor.
void survey_program();

// Makes sure that MPI calls reach the wrappers, whichever of libpapi and the MPI library was linked first.
// Called whenever a PAPI event is added. Not for wrappers.
void engage();

// Julia and Python's ctypes look MPI's functions up in the library's own handle, and so would never reach the wrappers.
// `wrapper_by_handle` takes the place of such a dlsym, if `may_give_wrapper` says so.
bool may_give_wrapper(const char* name, const void* caller);
void* wrapper_by_handle(void* library, const char* name);

// Call at a successful exit. Notes in the recording if MPI has been initialised where no wrapper saw it.
void note_if_bypassed();

} // namespace iogauge::intercept::mpi
