// Requests whose bytes come later: receives, reads and persistent sends. Any thread may complete another's request.
#include "intercept/mpi/rules.hpp"

#include <bit>
#include <cstring>
#include <string_view>
#include <unistd.h>

namespace iogauge::intercept::mpi {
namespace {

constexpr uint64_t no_limit = UINT64_MAX;

// What a request's completion will be counted under. The serial number tells it from later uses of the same handle.
struct Ticket {
    uint32_t serial;
    uint32_t function;
};

// What each start of a persistent request does.
struct Plan {
    enum Action : uint8_t { unknown, transfers, sends, receives }; // only `sends` has a rank, and `receives` no bytes

    Action action = unknown;
    int world_rank = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
    Address address{};
};

struct Request {
    uint64_t ticket = 0; // 0 unless bytes are awaited
    uint64_t limit = 0;  // 0 if only the trace awaits it
    uint32_t serial = 0;
    Plan plan;
    Posting posting; // kept up only for calls with a history

    void await_bytes(uint32_t function, uint64_t most) {
        limit = most;
        serial = std::max(serial + 1, 1U);
        store(ticket, std::bit_cast<uint64_t>(Ticket{serial, function}));
    }

    void await_for_trace(uint32_t function, const Posting& posted) {
        posting = posted;
        if (posted.action != Posting::nothing)
            await_bytes(function, 0);
    }

    void reset() {
        plan = {};
        store(ticket, 0);
    }
};

constinit runtime::HandleMap<Request> known_requests;
// A matched probe posts the receive, and alone names its communicator.
constinit runtime::HandleMap<Posting> matched_messages;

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

bool is_from_nobody(Handles message) {
    return message && message[0] == back_end.message_no_proc;
}

Posting take_posting(const Call& call, Handles message) {
    Posting* posting = call.history && message ? matched_messages.find(key_of(message[0])) : nullptr;
    return posting ? std::exchange(*posting, {}) : Posting{};
}

// Makes the real call. Null if no bytes will come.
IOGAUGE_INLINE Request* begin_receive(Call& call, bool from_nobody, Handles request) {
    // All receives from MPI_PROC_NULL share one handle.
    if (!call.make() || from_nobody) {
        renew(call, request);
        return nullptr;
    }
    Request* receive = follow(request[0]);
    if (receive)
        receive->await_bytes(call.function, no_limit);
    return receive;
}

void trace_start(const Call& call, Request& request) {
    History& history = *call.history;
    const Plan& plan = request.plan;
    if (plan.action == Plan::sends) {
        history.send(plan.address, plan.sent);
        request.await_for_trace(call.function, history.last_send());
    } else if (plan.action == Plan::receives) {
        request.posting = history.post_receive(plan.address);
    } else {
        request.await_for_trace(call.function, history.post_receive_of(plan.address, plan.received));
    }
}

// Taken before the real call if another thread may be given the handle as soon as the request is complete.
struct Awaited {
    Request* request;
    uint64_t ticket;
    uint64_t limit;

    IOGAUGE_INLINE static Awaited of(Handle handle) {
        Request* request = known_requests.find(key_of(handle));
        return request ? Awaited{request, load(request->ticket), request->limit} : Awaited{};
    }

    [[nodiscard]] IOGAUGE_INLINE Posting posting() const { return ticket != 0 ? request->posting : Posting{}; }

    // `posted` is null if the request still holds it.
    IOGAUGE_INLINE void settle(const Call& call, const void* status, const Posting* posted = nullptr) const {
        if (ticket == 0 || (call.error != 0 && !back_end.shows_success(status)))
            return;
        replace_if(request->ticket, ticket, 0);
        // The status of a read from a file need not say whether it was cancelled.
        if (limit == no_limit && back_end.was_cancelled(status))
            return;
        MpiCalls& starter = call.slot.calls_of(std::bit_cast<Ticket>(ticket).function);
        const uint64_t bytes = std::min(back_end.bytes_in(status), limit);
        bump(starter.bytes[reading], bytes);
        if (call.history) [[unlikely]]
            call.history->complete(posted ? *posted : request->posting, status, bytes, call.time.end);
    }
};

// Memory for the length of one call.
class Room {
public:
    explicit Room(runtime::MpiSlot& slot) : slot_(slot) {}
    ~Room() {
        if (borrowed_)
            slot_.spare_words = borrowed_;
    }
    Room(const Room&) = delete;
    Room& operator=(const Room&) = delete;

    // Call once. Null when out of memory.
    template <class T>
    T* take(int64_t items, size_t extra_bytes = 0) {
        const size_t words = (static_cast<size_t>(items) * sizeof(T) + extra_bytes) / sizeof(uint64_t);
        return reinterpret_cast<T*>(words <= std::size(own_) ? own_ : borrow(words));
    }

private:
    uint64_t* borrow(size_t words) {
        // An error handler may make another such call meanwhile.
        borrowed_ = std::exchange(slot_.spare_words, nullptr);
        if (!borrowed_)
            borrowed_ = runtime::mpi_arena.make<MappedVector<uint64_t>>();
        if (borrowed_ && borrowed_->grow_to(words))
            return borrowed_->items().data();
        note_bytes_lost();
        return nullptr;
    }

    runtime::MpiSlot& slot_;
    MappedVector<uint64_t>* borrowed_ = nullptr;
    uint64_t own_[256];
};

// A Wait or a Test, with room for the statuses that the program does not want. A program may poll thousands of
// requests, so if it is safe their handles are only copied, and just the completed ones are looked up.
class Completion {
public:
    Completion(Call& call, int64_t count, Handles requests, Statuses statuses, int64_t status_count)
        : call_(call), room_(call.slot) {
        if (count <= 0 || !requests)
            return;
        const bool may_overlap = load(calls_may_overlap);
        const size_t status_bytes = static_cast<size_t>(status_count) * sizeof(StatusRoom);
        const size_t posting_bytes = may_overlap && call.history ? static_cast<size_t>(count) * sizeof(Posting) : 0;
        auto* entries = room_.take<Awaited>(count, status_bytes + posting_bytes);
        if (!entries)
            return;
        count_ = static_cast<size_t>(count);
        if (may_overlap) {
            for (int64_t index = 0; index < count; ++index)
                entries[index] = Awaited::of(requests[index]);
            awaited_ = entries;
            if (posting_bytes != 0) {
                postings_ = reinterpret_cast<Posting*>(reinterpret_cast<char*>(entries + count) + status_bytes);
                for (int64_t index = 0; index < count; ++index)
                    postings_[index] = entries[index].posting();
            }
        } else {
            std::memcpy(static_cast<void*>(entries), reinterpret_cast<const void*>(requests.address),
                        count_ * back_end.handle_size);
            handles_ = {reinterpret_cast<Word>(entries)};
        }
        statuses.if_ignored_use(reinterpret_cast<uint64_t*>(entries + count));
    }

    // Makes the real call, and says whether its results are worth reading.
    bool make() {
        const bool succeeded = call_.make();
        return count_ != 0 && (succeeded || back_end.is_error_in_status(call_.error));
    }

    void settle(int64_t index, const void* status) const {
        if (static_cast<size_t>(index) < count_) // MPI_UNDEFINED is negative
            (awaited_ ? awaited_[index] : Awaited::of(handles_[index]))
                .settle(call_, status, postings_ ? &postings_[index] : nullptr);
    }

private:
    Call& call_;
    Room room_;
    size_t count_ = 0;
    const Awaited* awaited_ = nullptr;
    Posting* postings_ = nullptr;
    Handles handles_;
};

} // namespace

void note_bytes_lost() {
    if (!load(monitor.idle))
        set_bits(runtime::mpi_process().flags, MpiProcess::bytes_lost);
}

void renew(const Call& call, Handles request) {
    // The handle's last request may have failed, or have been completed inside another MPI call.
    if (Request* stale = call.error == 0 ? known_requests.find(key_of(request[0])) : nullptr)
        stale->reset();
}

void await_read(const Call& call, Handles request, uint64_t requested) {
    if (Request* read = follow(request[0])) {
        read->await_bytes(call.function, requested);
        read->posting = {};
    }
}

void await_send(const Call& call, Handles request) {
    if (!call.history || call.history->last_send().action == Posting::nothing)
        renew(call, request);
    else if (Request* send = follow(request[0]))
        send->await_for_trace(call.function, call.history->last_send());
}

void post_receive(Call& call, Envelope from, Handles request) {
    if (Request* receive = begin_receive(call, from.peer == back_end.proc_null, request); receive && call.history)
        receive->posting = call.history->post_receive(call.history->address_of(from));
}

void match_message(Call& call, Envelope from, const int* flag, Handles message) {
    if (!call.make() || !call.history || (flag && !*flag) || is_from_nobody(message))
        return;
    if (Posting* posting = matched_messages.find_or_add(key_of(message[0]), runtime::mpi_arena))
        *posting = call.history->post_receive(call.history->address_of(from));
}

void receive_matched(Call& call, Handles message, Statuses status) {
    const bool from_nobody = is_from_nobody(message);
    const Posting posting = take_posting(call, message);
    StatusRoom room{};
    status.if_ignored_use(room.data());
    if (!call.make() || from_nobody)
        return;
    call.moved(reading, back_end.bytes_in(status[0]));
    if (call.history)
        call.history->receive(posting, status[0], call.time.end);
}

void post_matched(Call& call, Handles message, Handles request) {
    const Posting posting = take_posting(call, message);
    if (Request* receive = begin_receive(call, is_from_nobody(message), request))
        receive->posting = posting;
}

void post_exchange(Call& call, Buffer sent, Envelope to, Buffer received, Envelope from, Handles request) {
    send(call, sent, to);
    renew(call, request);
    if (call.error != 0 || from.peer == back_end.proc_null)
        return;
    // MPICH gives this request the status of an earlier one, so the buffer's size must stand for what arrives.
    call.moved(reading, received.bytes());
    if (Request* exchange = call.history ? follow(request[0]) : nullptr)
        exchange->await_for_trace(call.function,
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
    Room room(call.slot);
    Plan* plans = count > 0 && requests ? room.take<Plan>(count) : nullptr;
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
                request->await_bytes(call.function, no_limit);
            if (call.history)
                trace_start(call, *request);
        }
        call.moved(writing, plan.sent);
        call.moved(reading, plan.received);
        if (plan.action == Plan::sends)
            call.slot.count_message(plan.world_rank, plan.sent);
    }
}

void complete_one(Call& call, Handles request, const int* flag, Statuses status) {
    const Awaited awaited = request ? Awaited::of(request[0]) : Awaited{};
    StatusRoom room{};
    if (awaited.ticket != 0)
        status.if_ignored_use(room.data());
    const Posting posting = call.history ? awaited.posting() : Posting{};
    if (!call.make() || (flag && !*flag))
        return;
    awaited.settle(call, status[0], &posting);
    if (call.history && !flag)
        call.history->await_send(posting, call.time.end);
}

void complete_all(Call& call, int64_t count, Handles requests, const int* flag, Statuses statuses) {
    Completion completion(call, count, requests, statuses, count);
    if (completion.make() && (!flag || *flag || call.error != 0))
        for (int64_t index = 0; index < count; ++index)
            completion.settle(index, statuses[index]);
}

void complete_any(Call& call, int64_t count, Handles requests, const int* index, Statuses status) {
    Completion completion(call, count, requests, status, 1);
    if (completion.make())
        completion.settle(*index, status[0]);
}

void complete_some(Call& call, int64_t count, Handles requests, const int* completed, const int* indices,
                   Statuses statuses) {
    Completion completion(call, count, requests, statuses, count);
    if (completion.make())
        for (int place = 0; place < *completed; ++place)
            completion.settle(indices[place], statuses[place]);
}

void free_request(Call& call, Handles request) {
    const Awaited awaited = request ? Awaited::of(request[0]) : Awaited{};
    const Posting posting = awaited.posting();
    const bool awaits_bytes = awaited.ticket != 0 && awaited.limit != 0;
    StatusRoom status{};
    const bool is_complete = awaits_bytes && back_end.is_complete(request[0], status.data());
    if (awaits_bytes && !is_complete)
        note_bytes_lost();
    if (awaited.request)
        awaited.request->reset();
    if (call.make() && is_complete)
        awaited.settle(call, status.data(), &posting);
}

} // namespace iogauge::intercept::mpi
