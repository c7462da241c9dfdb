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
};

struct Request {
    uint64_t ticket = 0; // 0 unless bytes are awaited
    uint64_t limit = 0;
    uint32_t serial = 0;
    Plan plan;

    void await_bytes(uint32_t function, uint64_t most) {
        limit = most;
        serial = std::max(serial + 1, 1U);
        store(ticket, std::bit_cast<uint64_t>(Ticket{serial, function}));
    }

    void reset() {
        plan = {};
        store(ticket, 0);
    }
};

constinit runtime::HandleMap<Request> known_requests;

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

// Taken before the real call if another thread may be given the handle as soon as the request is complete.
struct Awaited {
    Request* request;
    uint64_t ticket;
    uint64_t limit;

    IOGAUGE_INLINE static Awaited of(Handle handle) {
        Request* request = known_requests.find(key_of(handle));
        return request ? Awaited{request, load(request->ticket), request->limit} : Awaited{};
    }

    IOGAUGE_INLINE void settle(const Call& call, const void* status) const {
        if (ticket == 0 || (call.error != 0 && !back_end.shows_success(status)))
            return;
        replace_if(request->ticket, ticket, 0);
        // The status of a read from a file need not say whether it was cancelled.
        if (limit == no_limit && back_end.was_cancelled(status))
            return;
        MpiCalls& starter = call.slot.calls_of(std::bit_cast<Ticket>(ticket).function);
        bump(starter.bytes[reading], std::min(back_end.bytes_in(status), limit));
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
        auto* entries = room_.take<Awaited>(count, static_cast<size_t>(status_count) * sizeof(StatusRoom));
        if (!entries)
            return;
        count_ = static_cast<size_t>(count);
        if (load(calls_may_overlap)) {
            for (int64_t index = 0; index < count; ++index)
                entries[index] = Awaited::of(requests[index]);
            awaited_ = entries;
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
            (awaited_ ? awaited_[index] : Awaited::of(handles_[index])).settle(call_, status);
    }

private:
    Call& call_;
    Room room_;
    size_t count_ = 0;
    const Awaited* awaited_ = nullptr;
    Handles handles_;
};

} // namespace

void note_bytes_lost() {
    if (!load(monitor.idle))
        set_bits(runtime::mpi_process().flags, MpiProcess::bytes_lost);
}

int source_of(Handles message) {
    return message && message[0] == back_end.message_no_proc ? back_end.proc_null : 0;
}

void renew(const Call& call, Handles request) {
    // The handle's last request may have failed, or have been completed inside another MPI call.
    if (Request* stale = call.error == 0 ? known_requests.find(key_of(request[0])) : nullptr)
        stale->reset();
}

void await_read(const Call& call, Handles request, uint64_t requested) {
    if (Request* read = follow(request[0]))
        read->await_bytes(call.function, requested);
}

void post_receive(Call& call, int source, Handles request) {
    // All receives from MPI_PROC_NULL share one handle.
    if (!call.make() || source == back_end.proc_null)
        renew(call, request);
    else if (Request* receive = follow(request[0]))
        receive->await_bytes(call.function, no_limit);
}

void post_exchange(Call& call, Buffer sent, int dest, Buffer received, int source, Handle comm, Handles request) {
    send(call, sent, dest, comm);
    renew(call, request);
    // MPICH gives this request the status of an earlier one, so the buffer's size must stand for what arrives.
    if (call.error == 0 && source != back_end.proc_null)
        call.moved(reading, received.bytes());
}

void prepare_send(Call& call, Buffer buffer, int dest, Handle comm, Handles request) {
    // The type and the communicator may be freed before the first start.
    if (call.make() && dest != back_end.proc_null)
        adopt(call, request, {Plan::sends, world_rank_of(comm, dest), buffer.bytes()});
    else
        adopt(call, request, {Plan::transfers});
}

void prepare_receive(Call& call, int source, Handles request) {
    call.make();
    adopt(call, request, {source == back_end.proc_null ? Plan::transfers : Plan::receives});
}

void prepare_partitions(Call& call, Buffer buffer, int source, Handles request) {
    // The sender's buffer must have the same size.
    const uint64_t bytes = call.make() && source != back_end.proc_null ? buffer.bytes() : 0;
    adopt(call, request, {.action = Plan::transfers, .received = bytes});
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
    if (call.make() && (!flag || *flag))
        awaited.settle(call, status[0]);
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
    if (const Awaited awaited = request ? Awaited::of(request[0]) : Awaited{}; awaited.request) {
        StatusRoom status{};
        if (awaited.ticket != 0 && back_end.is_complete(request[0], status.data()))
            awaited.settle(call, status.data());
        else if (awaited.ticket != 0)
            note_bytes_lost();
        awaited.request->reset();
    }
    call.make();
}

} // namespace iogauge::intercept::mpi
