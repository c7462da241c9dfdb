// The functions that the rules in events/mpi.tsv call; docs/reference/mpi-bytes.md describes the rules. A function that
// takes a non-const Call makes the real call.
#pragma once

#include "library/intercept/mpi/arguments.hpp"
#include "library/intercept/mpi/call.hpp"
#include "library/intercept/mpi/communicators.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

using enum mpiio::Form;

// Whether two threads may be inside MPI at once.
extern constinit bool calls_may_overlap;

void initialise(Call& call);
void finalise(Call& call);
void abort_job(Call& call);
void note_initialised(Ticks moment);
void wrap_error_handler(Word* function);
void create_attribute_key(Call& call, Word* copy_function, Word* delete_function);

// Call this after the real call.
IOGAUGE_INLINE void count_send(const Call& call, Buffer buffer, Envelope to) {
    if (to.peer == back_end.proc_null)
        return;
    const uint64_t bytes = buffer.bytes();
    call.moved(writing, bytes);
    call.count_message(world_rank_of(to.comm, to.peer), bytes);
    if (call.history)
        call.history->send(call.history->address_of(to), bytes);
}

// Call this after the real call.
IOGAUGE_INLINE void count_receive(const Call& call, Envelope from, Statuses status) {
    if (from.peer == back_end.proc_null)
        return;
    call.moved(reading, back_end.bytes_in(status[0]));
    if (History* history = call.history)
        history->receive(history->post_receive(history->address_of(from)), status[0], call.time.end);
}

// The generator adds this after the rule of each collective call that is not persistent.
IOGAUGE_INLINE void trace_collective(const Call& call, Handle comm, const int* root) {
    if (call.history && call.error == 0)
        call.history->collective(comm, root, call.time.end);
}

IOGAUGE_INLINE void send(Call& call, Buffer buffer, Envelope to) {
    if (call.make())
        count_send(call, buffer, to);
}

IOGAUGE_INLINE void receive(Call& call, Envelope from, Statuses status) {
    StatusBuffer own_status{};
    status.if_ignored_use(own_status.data());
    if (call.make())
        count_receive(call, from, status);
}

IOGAUGE_INLINE void send_and_receive(Call& call, Buffer sent, Envelope to, Envelope from, Statuses status) {
    StatusBuffer own_status{};
    status.if_ignored_use(own_status.data());
    if (!call.make())
        return;
    count_send(call, sent, to);
    count_receive(call, from, status);
}

// `flag` is null in a blocking probe.
void match_message(Call& call, Envelope from, const int* flag, Handles message);
void receive_matched(Call& call, Handles message, Statuses status);
void post_matched(Call& call, Handles message, Handles request);

void one_sided(Call& call, int target_rank, Buffer sent, Buffer received);
// Returns `buffer`, or an empty one if the operation is MPI_NO_OP.
Buffer operand(Handle op, Buffer buffer);

void note_bytes_lost();
// Call this after a real call that created a request with no bytes to count at completion. It clears what was known
// about the handle.
void renew(const Call& call, Handles request);
// Call this after a real call that started a read from a file.
void await_read(const Call& call, Handles request, uint64_t requested);
// Call this after a real call that started a send.
void await_send(const Call& call, Handles request);
void post_receive(Call& call, Envelope from, Handles request);
void prepare_send(Call& call, Buffer buffer, Envelope to, Handles request, bool partitioned = false);
void prepare_receive(Call& call, Envelope from, Handles request);
void post_exchange(Call& call, Buffer sent, Envelope to, Buffer received, Envelope from, Handles request);
void prepare_sent_partitions(Call& call, Buffer buffer, Envelope to, Handles request);
void prepare_received_partitions(Call& call, Buffer buffer, Envelope from, Handles request);
// Call this after the real call, to note that each start of the request will move the bytes in `each`.
void plan_transfer(const Call& call, Handles request, const MpiCalls& each);

// Runs the `rule` of the blocking form, and saves the bytes that it finds to be counted at each start of the request.
template <class... Parameters>
void prepare_collective(Call& call, Handles request, void (*rule)(Call&, Parameters...),
                        std::type_identity_t<Parameters>... arguments) {
    MpiCalls each{};
    Call preparation{call.next, call.arguments, call.function, call.counters_index, call.slot, each, call.history};
    rule(preparation, arguments...);
    call.error = preparation.error;
    call.time = preparation.time;
    bump(call.counters.time, each.time);
    plan_transfer(call, request, each);
}

void start(Call& call, int64_t count, Handles requests);
// `flag` is null in a Wait.
void complete_one(Call& call, Handles request, const int* flag, Statuses status);
void complete_all(Call& call, int64_t count, Handles requests, const int* flag, Statuses statuses);
void complete_any(Call& call, int64_t count, Handles requests, const int* index, Statuses status);
void complete_some(Call& call, int64_t count, Handles requests, const int* completed, const int* indices,
                   Statuses statuses);
void free_request(Call& call, Handles request);

void broadcast(Call& call, Buffer buffer, int root, Handle comm);
void reduce(Call& call, Buffer buffer, int root, Handle comm);
void reduce_to_all(Call& call, Buffer buffer);
void exclusive_scan(Call& call, Buffer buffer, Handle comm);
void reduce_scatter(Call& call, const Blocks& blocks, Handle comm);
void gather(Call& call, Word sendbuf, Buffer sent, const Blocks& received, int root, Handle comm);
void scatter(Call& call, const Blocks& sent, Word recvbuf, Buffer received, int root, Handle comm);
void gather_to_all(Call& call, Word sendbuf, Buffer sent, const Blocks& received, Handle comm);
void all_to_all(Call& call, Word sendbuf, const Blocks& sent, const Blocks& received, Handle comm);
void with_neighbours(Call& call, const Blocks& sent, const Blocks& received, Handle comm);

// Where an access begins, in units of the file's view: an offset, or one of these.
inline constexpr int64_t own_pointer = INT64_MIN;
inline constexpr int64_t shared_pointer = -1;

// A file's handle is a pointer in every MPI.
void open_file(Call& call, Handle comm, const char* name, int mode, Handle info, const Word* opened);
void close_file(Call& call, const Word* closed);
void sync_file(Call& call, Word handle);
void set_view(Call& call, Word handle, Handle etype, Handle filetype, Handle info);
void resize_file(Call& call, Word handle);
void access_file(Call& call, Word handle, int64_t position, Direction direction, mpiio::Form form, Buffer buffer,
                 Statuses status);
void start_access(Call& call, Word handle, int64_t position, Direction direction, Buffer buffer, Handles request);
void begin_access(Call& call, Word handle, int64_t position, Direction direction, Buffer buffer);
void end_access(Call& call, Word handle, Statuses status);

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
