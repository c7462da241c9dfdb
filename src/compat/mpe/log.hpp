// A process's log, as both libraries use it. Any thread may call these.
#pragma once

#include "command/formats/clog2/records.hpp"
#include "real_mpi.hpp"

#pragma GCC visibility push(default)
namespace iogauge::mpe {

namespace clog2 = formats::clog2;

// This process in a communicator, by the ids of its own log.
struct Seat {
    int32_t communicator = clog2::world_id;
    int32_t group = clog2::world_id; // the same, but for an intercommunicator
    int32_t peer_group = clog2::world_id;
    int32_t rank = 0;
};

// The world's for a null handle.
Seat seat_in(MPI_Comm comm);
// Every member must call this, or none. Without it, communicators with the same members cannot be told apart.
Seat add_communicator(MPI_Comm comm);

// Each returns one of MPE's codes.
int log_event(Seat seat, int event, const char* cargo = nullptr);
int log_message(Seat seat, clog2::MessageEnd::Kind kind, int peer, int tag, int64_t bytes);
int log_freeing(Seat seat);
// These are kept while logging is stopped, too.
void describe_library_state(int state, std::string_view name, std::string_view format = {});
void describe_library_event(int event);

} // namespace iogauge::mpe
#pragma GCC visibility pop
