// The process's log, which libmpe and liblmpe share. Any thread may call these functions.
#pragma once

#include "command/formats/clog2/records.hpp"
#include "real_mpi.hpp"

#pragma GCC visibility push(default)
namespace iogauge::mpe {

namespace clog2 = formats::clog2;

// This process's place in a communicator. The ids are local to this process's log.
struct CommPlace {
    int32_t communicator = clog2::world_id;
    int32_t group = clog2::world_id; // differs from `communicator` only in an intercommunicator
    int32_t peer_group = clog2::world_id;
    int32_t rank = 0;
};

// A null handle is treated as MPI_COMM_WORLD.
CommPlace place_in(MPI_Comm comm);
// Either all members of the communicator must call this function or none. Without the call, communicators with the same
// members cannot be told apart.
CommPlace add_communicator(MPI_Comm comm);

// Each returns one of MPE's codes.
int log_event(CommPlace comm_place, int event, const char* cargo = nullptr);
int log_message(CommPlace comm_place, clog2::MessageEnd::Kind kind, int peer, int tag, int64_t bytes);
int log_freeing(CommPlace comm_place);
// These definitions are recorded even while logging is stopped.
void describe_library_state(int state, std::string_view name, std::string_view format = {});
void describe_library_event(int event);

} // namespace iogauge::mpe
#pragma GCC visibility pop
