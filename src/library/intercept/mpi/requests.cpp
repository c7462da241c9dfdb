// The rules for calls that make or start a request.
#include "library/intercept/mpi/requests.hpp"

namespace iogauge::intercept::mpi {

constinit HandleMap<Request> known_requests;

namespace {

// A matched probe posts the receive, and only the probe is given the communicator, so its posting is kept here.
constinit HandleMap<Posting> matched_messages;

IOGAUGE_INLINE Request* follow(Handle handle) {
    Request* request = known_requests.find_or_add(key_of(handle), runtime::mpi_arena);
    if (request)
        request->reset();
    else
        note_bytes_lost();
    return request;
}

void adopt(const Call& call, Handles request, const Plan& plan) {
    if (Request* persistent = call.error == 0 ? follow(request[0]) : nullptr)
        persistent->plan = plan;
}

Address address_of(const Call& call, Envelope envelope, bool partitioned = false) {
    Address address = call.history && call.error == 0 ? call.history->address_of(envelope) : Address{};
    address.partitioned = partitioned;
    return address;
}

bool is_from_proc_null(Handles message) {
    return message && message[0] == back_end.message_no_proc;
}

Posting take_posting(const Call& call, Handles message) {
    Posting* posting = call.history && message ? matched_messages.find(key_of(message[0])) : nullptr;
    return posting ? std::exchange(*posting, {}) : Posting{};
}

// Makes the real call. Null if no bytes will come.
IOGAUGE_INLINE Request* begin_receive(Call& call, bool from_proc_null, Handles request) {
    // All receives from MPI_PROC_NULL share one handle.
    if (!call.make() || from_proc_null) {
        renew(call, request);
        return nullptr;
    }
    Request* receive = follow(request[0]);
    if (receive)
        receive->await_bytes(call.counters_index, no_limit);
    return receive;
}

void trace_start(const Call& call, Request& request) {
    History& history = *call.history;
    const Plan& plan = request.plan;
    if (plan.action == Plan::sends) {
        history.send(plan.address, plan.sent);
        request.await_for_trace(call.counters_index, history.last_send());
    } else if (plan.action == Plan::receives) {
        request.posting = history.post_receive(plan.address);
    } else {
        request.await_for_trace(call.counters_index, history.post_receive_of(plan.address, plan.received));
    }
}

} // namespace

void renew(const Call& call, Handles request) {
    // The handle's last request may have failed, or have been completed inside another MPI call.
    if (Request* stale = call.error == 0 ? known_requests.find(key_of(request[0])) : nullptr)
        stale->reset();
}

void await_read(const Call& call, Handles request, uint64_t requested) {
    if (Request* read = follow(request[0])) {
        read->await_bytes(call.counters_index, requested);
        read->posting = {};
    }
}

void await_send(const Call& call, Handles request) {
    if (!call.history || call.history->last_send().action == Posting::nothing)
        renew(call, request);
    else if (Request* send = follow(request[0]))
        send->await_for_trace(call.counters_index, call.history->last_send());
}

void post_receive(Call& call, Envelope from, Handles request) {
    if (Request* receive = begin_receive(call, from.peer == back_end.proc_null, request); receive && call.history)
        receive->posting = call.history->post_receive(call.history->address_of(from));
}

void match_message(Call& call, Envelope from, const int* flag, Handles message) {
    if (!call.make() || !call.history || (flag && !*flag) || is_from_proc_null(message))
        return;
    if (Posting* posting = matched_messages.find_or_add(key_of(message[0]), runtime::mpi_arena))
        *posting = call.history->post_receive(call.history->address_of(from));
}

void receive_matched(Call& call, Handles message, Statuses status) {
    const bool from_proc_null = is_from_proc_null(message);
    const Posting posting = take_posting(call, message);
    StatusBuffer own_status{};
    status.if_ignored_use(own_status.data());
    if (!call.make() || from_proc_null)
        return;
    call.moved(reading, back_end.bytes_in(status[0]));
    if (call.history)
        call.history->receive(posting, status[0], call.time.end);
}

void post_matched(Call& call, Handles message, Handles request) {
    const Posting posting = take_posting(call, message);
    if (Request* receive = begin_receive(call, is_from_proc_null(message), request))
        receive->posting = posting;
}

void post_exchange(Call& call, Buffer sent, Envelope to, Buffer received, Envelope from, Handles request) {
    send(call, sent, to);
    renew(call, request);
    if (call.error != 0 || from.peer == back_end.proc_null)
        return;
    // MPICH gives this request the status of an earlier one, so the buffer's size is counted instead of the bytes
    // received.
    call.moved(reading, received.bytes());
    if (Request* exchange = call.history ? follow(request[0]) : nullptr)
        exchange->await_for_trace(call.counters_index,
                                  call.history->post_receive_of(address_of(call, from), received.bytes()));
}

void prepare_send(Call& call, Buffer buffer, Envelope to, Handles request, bool partitioned) {
    // The type and the communicator may be freed before the first start.
    if (call.make() && to.peer != back_end.proc_null)
        adopt(call, request,
              {Plan::sends, world_rank_of(to.comm, to.peer), buffer.bytes(), 0, address_of(call, to, partitioned)});
    else
        adopt(call, request, {Plan::transfers});
}

void prepare_receive(Call& call, Envelope from, Handles request) {
    call.make();
    adopt(call, request,
          {.action = from.peer == back_end.proc_null ? Plan::transfers : Plan::receives,
           .address = address_of(call, from)});
}

void prepare_sent_partitions(Call& call, Buffer buffer, Envelope to, Handles request) {
    prepare_send(call, buffer, to, request, true);
}

void prepare_received_partitions(Call& call, Buffer buffer, Envelope from, Handles request) {
    // The sender's buffer must have the same size.
    const uint64_t bytes = call.make() && from.peer != back_end.proc_null ? buffer.bytes() : 0;
    adopt(call, request, {.action = Plan::transfers, .received = bytes, .address = address_of(call, from, true)});
}

void plan_transfer(const Call& call, Handles request, const MpiCalls& each) {
    adopt(call, request, {.action = Plan::transfers, .sent = each.bytes[writing], .received = each.bytes[reading]});
}

void start(Call& call, int64_t count, Handles requests) {
    // Open MPI gives a request a new handle if it is still busy with the last buffered send.
    Scratch scratch(call.slot);
    Plan* plans = count > 0 && requests ? scratch.take<Plan>(count) : nullptr;
    for (int64_t index = 0; plans && index < count; ++index) {
        const Request* request = known_requests.find(key_of(requests[index]));
        plans[index] = request ? request->plan : Plan{};
    }
    if (!call.make() || !plans)
        return;
    for (int64_t index = 0; index < count; ++index) {
        const Plan& plan = plans[index];
        if (plan.action == Plan::unknown) {
            note_bytes_lost(); // it was made by a function that has no wrapper, or before calls were redirected
        } else if (Request* request = follow(requests[index])) {
            request->plan = plan;
            if (plan.action == Plan::receives)
                request->await_bytes(call.counters_index, no_limit);
            if (call.history)
                trace_start(call, *request);
        }
        call.moved(writing, plan.sent);
        call.moved(reading, plan.received);
        if (plan.action == Plan::sends)
            call.count_message(plan.world_rank, plan.sent);
    }
}

} // namespace iogauge::intercept::mpi
