// Handles differ between processes, so each communicator gets a name that all its members can compute without
// communicating.
#pragma once

#include "library/intercept/mpi/arguments.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

struct Call;

// Returns the communicator's number in this process's trace, or 0 if it has none. MPI must already have accepted the
// handle.
uint32_t number_of(Handle comm);
void forget_name(Handle comm);

// Each makes the real call. In the first two, all of the parent's members take part.
void duplicate(Call& call, Handle parent, Handles made);
void divide(Call& call, Handle parent, Handles made);
void create_from_group(Call& call, Handle parent, int tag, Handles made);
void join_groups(Call& call, Handles made);

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
