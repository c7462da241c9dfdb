// What MPI_Pcontrol has asked for. A paused call is still counted, but in records that the MPI view leaves out.
#pragma once

#include "library/runtime/mpi.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// A pause holds for all threads of the process, as in mpiP.
extern constinit bool is_paused;

// The real functions that `dispatch_quickly` may call, by their rows and by whether the name is PMPI's. A pause empties
// this table, so that those calls need not test `is_paused`.
extern constinit void* quick_functions[runtime::most_mpi_functions][2];

// Fills an entry of that table, unless there is a pause.
void allow_quick_calls(void*& entry, void* next);

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
