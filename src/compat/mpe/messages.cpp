// The MPI wrappers that log sends and receives.
#include "call.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

using namespace iogauge::mpe;
using clog2::MessageEnd;

namespace {

// A request or a probed message whose send or receive will be logged by a later call.
struct Pending {
    CommPlace comm_place;
    int peer = MPI_PROC_NULL; // For a receive, it matters only whether this is MPI_PROC_NULL.
    bool is_send = false;
    bool is_active = false;
    int tag = 0;
    int64_t bytes = 0;
};

template <class Handle>
class Pendings {
public:
    void put(Handle handle, const Pending& pending) {
        const std::lock_guard held(lock_);
        all_[handle] = pending;
    }

    // This must be called before the MPI call that may free the handle, because MPI can give a freed handle to another
    // thread at once.
    std::optional<Pending> take(Handle handle) {
        const std::lock_guard held(lock_);
        const auto node = all_.extract(handle);
        return node ? std::optional(node.mapped()) : std::nullopt;
    }

private:
    std::mutex lock_;
    std::map<Handle, Pending> all_;
};

// Never destroyed, since exit handlers may call MPI.
auto& requests = *new Pendings<MPI_Request>;
auto& messages = *new Pendings<MPI_Message>;

void log_send(const Call& call, int count, MPI_Datatype type, int receiver, int tag) {
    if (call.is_logged)
        log_message(call.comm_place, MessageEnd::send, receiver, tag, bytes_of(count, type));
}

void log_receive(CommPlace comm_place, const MPI_Status& status) {
    MPI_Count bytes = 0;
    REAL(Get_elements_x)(&status, MPI_BYTE, &bytes);
    log_message(comm_place, MessageEnd::receive, status.MPI_SOURCE, status.MPI_TAG, bytes);
}

// `make` performs the receive. It always gets a real status, even if the program passed MPI_STATUS_IGNORE.
template <class Make>
int receive(const Call& call, CommPlace comm_place, int sender, MPI_Status* status, Make make) {
    MPI_Status own;
    status = status == MPI_STATUS_IGNORE ? &own : status;
    const int result = make(status);
    if (call.is_logged && result == MPI_SUCCESS && sender != MPI_PROC_NULL)
        log_receive(comm_place, *status);
    return result;
}

int remember(const Call& call, int result, const MPI_Request* request, const Pending& pending) {
    if (call.is_outermost && result == MPI_SUCCESS && pending.peer != MPI_PROC_NULL)
        requests.put(*request, pending);
    return result;
}

void start(const Call& call, MPI_Request request) {
    static State started("MPE_Isend_waited");
    std::optional<Pending> pending = call.is_outermost ? requests.take(request) : std::nullopt;
    if (!pending)
        return;
    pending->is_active = !pending->is_send;
    requests.put(request, *pending);
    if (pending->is_send && call.is_logged) {
        log_event(pending->comm_place, started.start_event());
        log_message(pending->comm_place, MessageEnd::send, pending->peer, pending->tag, pending->bytes);
        log_event(pending->comm_place, started.start_event() + 1);
    }
}

// An object of this class exists for the duration of a wait or test call, and logs the receives that the call
// completes.
class Completion {
public:
    Completion(State& state, int count, const MPI_Request* handles, MPI_Status* given, int status_count)
        : statuses(given), call_(state), handles_(handles) {
        for (int index = 0; index < count && handles && call_.is_outermost; ++index)
            if (const auto pending = requests.take(handles[index]))
                pendings_.emplace(index, *pending);
        if (!pendings_.empty() && (given == MPI_STATUS_IGNORE || given == MPI_STATUSES_IGNORE)) {
            own_statuses_.resize(status_count);
            statuses = own_statuses_.data();
        }
    }

    ~Completion() {
        for (const auto& [index, pending] : pendings_)
            if (handles_[index] != MPI_REQUEST_NULL)
                requests.put(handles_[index], pending);
    }

    Completion(const Completion&) = delete;
    Completion& operator=(const Completion&) = delete;

    // Each returns `result`. Without `flag`, the call is a wait.
    int all(int result, int count, const int* flag = nullptr) {
        for (int index = 0; result == MPI_SUCCESS && (!flag || *flag != 0) && index < count; ++index)
            complete(index, index);
        return result;
    }

    int any(int result, const int* index) {
        if (result == MPI_SUCCESS)
            complete(*index, 0);
        return result;
    }

    int some(int result, const int* count, const int* indices) {
        for (int place = 0; result == MPI_SUCCESS && place < *count; ++place)
            complete(indices[place], place);
        return result;
    }

    MPI_Status* statuses;

private:
    void complete(int index, int place) {
        static State completed("MPE_Irecv_waited");
        const auto pending = pendings_.find(index);
        if (pending == pendings_.end() || !std::exchange(pending->second.is_active, false))
            return;
        int is_cancelled = 0;
        REAL(Test_cancelled)(&statuses[place], &is_cancelled);
        if (is_cancelled != 0 || !call_.is_logged)
            return;
        const CommPlace comm_place = pending->second.comm_place;
        log_event(comm_place, completed.start_event());
        log_receive(comm_place, statuses[place]);
        log_event(comm_place, completed.start_event() + 1);
    }

    Call call_;
    const MPI_Request* handles_;
    std::map<int, Pending> pendings_; // by index
    std::vector<MPI_Status> own_statuses_;
};

Pending take_message(const Call& call, const MPI_Message* message) {
    return (call.is_outermost && message ? messages.take(*message) : std::nullopt).value_or(Pending{});
}

} // namespace

#define SEND_MODE(blocking, immediate)                                                                                 \
    WRAPPER(blocking, const void* buffer, int count, MPI_Datatype type, int receiver, int tag, MPI_Comm comm) {        \
        static State state("MPI_" #blocking);                                                                          \
        const Call call(state, comm);                                                                                  \
        log_send(call, count, type, receiver, tag);                                                                    \
        return REAL(blocking)(buffer, count, type, receiver, tag, comm);                                               \
    }                                                                                                                  \
    WRAPPER(immediate, const void* buffer, int count, MPI_Datatype type, int receiver, int tag, MPI_Comm comm,         \
            MPI_Request* request) {                                                                                    \
        static State state("MPI_" #immediate);                                                                         \
        const Call call(state, comm);                                                                                  \
        log_send(call, count, type, receiver, tag);                                                                    \
        return REAL(immediate)(buffer, count, type, receiver, tag, comm, request);                                     \
    }                                                                                                                  \
    WRAPPER(blocking##_init, const void* buffer, int count, MPI_Datatype type, int receiver, int tag, MPI_Comm comm,   \
            MPI_Request* request) {                                                                                    \
        static State state("MPI_" #blocking "_init");                                                                  \
        const Call call(state, comm);                                                                                  \
        return remember(call, REAL(blocking##_init)(buffer, count, type, receiver, tag, comm, request), request,       \
                        {call.comm_place, receiver, true, false, tag, bytes_of(count, type)});                         \
    }

SEND_MODE(Send, Isend)
SEND_MODE(Bsend, Ibsend)
SEND_MODE(Rsend, Irsend)
SEND_MODE(Ssend, Issend)

WRAPPER(Recv, void* buffer, int count, MPI_Datatype type, int sender, int tag, MPI_Comm comm, MPI_Status* status) {
    static State state("MPI_Recv");
    const Call call(state, comm);
    return receive(call, call.comm_place, sender, status,
                   [&](MPI_Status* used) { return REAL(Recv)(buffer, count, type, sender, tag, comm, used); });
}

WRAPPER(Sendrecv, const void* out, int out_count, MPI_Datatype out_type, int receiver, int out_tag, void* in,
        int in_count, MPI_Datatype in_type, int sender, int in_tag, MPI_Comm comm, MPI_Status* status) {
    static State state("MPI_Sendrecv");
    const Call call(state, comm);
    log_send(call, out_count, out_type, receiver, out_tag);
    return receive(call, call.comm_place, sender, status, [&](MPI_Status* used) {
        return REAL(Sendrecv)(out, out_count, out_type, receiver, out_tag, in, in_count, in_type, sender, in_tag, comm,
                              used);
    });
}

WRAPPER(Sendrecv_replace, void* buffer, int count, MPI_Datatype type, int receiver, int out_tag, int sender, int in_tag,
        MPI_Comm comm, MPI_Status* status) {
    static State state("MPI_Sendrecv_replace");
    const Call call(state, comm);
    log_send(call, count, type, receiver, out_tag);
    return receive(call, call.comm_place, sender, status, [&](MPI_Status* used) {
        return REAL(Sendrecv_replace)(buffer, count, type, receiver, out_tag, sender, in_tag, comm, used);
    });
}

WRAPPER(Irecv, void* buffer, int count, MPI_Datatype type, int sender, int tag, MPI_Comm comm, MPI_Request* request) {
    static State state("MPI_Irecv");
    const Call call(state, comm);
    return remember(call, REAL(Irecv)(buffer, count, type, sender, tag, comm, request), request,
                    {.comm_place = call.comm_place, .peer = sender, .is_active = true});
}

WRAPPER(Recv_init, void* buffer, int count, MPI_Datatype type, int sender, int tag, MPI_Comm comm,
        MPI_Request* request) {
    static State state("MPI_Recv_init");
    const Call call(state, comm);
    return remember(call, REAL(Recv_init)(buffer, count, type, sender, tag, comm, request), request,
                    {call.comm_place, sender});
}

WRAPPER(Mprobe, int sender, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
    static State state("MPI_Mprobe");
    const Call call(state, comm);
    const int result = REAL(Mprobe)(sender, tag, comm, message, status);
    if (call.is_outermost && result == MPI_SUCCESS)
        messages.put(*message, {.comm_place = call.comm_place, .peer = sender, .is_active = true});
    return result;
}

WRAPPER(Improbe, int sender, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
    static State state("MPI_Improbe");
    const Call call(state, comm);
    const int result = REAL(Improbe)(sender, tag, comm, flag, message, status);
    if (call.is_outermost && result == MPI_SUCCESS && *flag != 0)
        messages.put(*message, {.comm_place = call.comm_place, .peer = sender, .is_active = true});
    return result;
}

WRAPPER(Mrecv, void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
    static State state("MPI_Mrecv");
    const Call call(state);
    const Pending probed = take_message(call, message);
    return receive(call, probed.comm_place, probed.peer, status,
                   [&](MPI_Status* used) { return REAL(Mrecv)(buffer, count, type, message, used); });
}

WRAPPER(Imrecv, void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
    static State state("MPI_Imrecv");
    const Call call(state);
    const Pending probed = take_message(call, message);
    return remember(call, REAL(Imrecv)(buffer, count, type, message, request), request, probed);
}

WRAPPER(Start, MPI_Request* request) {
    static State state("MPI_Start");
    const Call call(state);
    if (request)
        start(call, *request);
    return REAL(Start)(request);
}

WRAPPER(Startall, int count, MPI_Request* handles) {
    static State state("MPI_Startall");
    const Call call(state);
    for (int index = 0; index < count && handles; ++index)
        start(call, handles[index]);
    return REAL(Startall)(count, handles);
}

WRAPPER(Request_free, MPI_Request* request) {
    static State state("MPI_Request_free");
    const Completion call(state, 1, request, nullptr, 1);
    return REAL(Request_free)(request);
}

WRAPPER(Wait, MPI_Request* request, MPI_Status* status) {
    static State state("MPI_Wait");
    Completion call(state, 1, request, status, 1);
    return call.all(REAL(Wait)(request, call.statuses), 1);
}

WRAPPER(Test, MPI_Request* request, int* flag, MPI_Status* status) {
    static State state("MPI_Test");
    Completion call(state, 1, request, status, 1);
    return call.all(REAL(Test)(request, flag, call.statuses), 1, flag);
}

WRAPPER(Waitall, int count, MPI_Request* handles, MPI_Status* statuses) {
    static State state("MPI_Waitall");
    Completion call(state, count, handles, statuses, count);
    return call.all(REAL(Waitall)(count, handles, call.statuses), count);
}

WRAPPER(Testall, int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
    static State state("MPI_Testall");
    Completion call(state, count, handles, statuses, count);
    return call.all(REAL(Testall)(count, handles, flag, call.statuses), count, flag);
}

WRAPPER(Waitany, int count, MPI_Request* handles, int* index, MPI_Status* status) {
    static State state("MPI_Waitany");
    Completion call(state, count, handles, status, 1);
    return call.any(REAL(Waitany)(count, handles, index, call.statuses), index);
}

WRAPPER(Testany, int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
    static State state("MPI_Testany");
    Completion call(state, count, handles, status, 1);
    return call.any(REAL(Testany)(count, handles, index, flag, call.statuses), index);
}

WRAPPER(Waitsome, int count, MPI_Request* handles, int* done, int* indices, MPI_Status* statuses) {
    static State state("MPI_Waitsome");
    Completion call(state, count, handles, statuses, count);
    return call.some(REAL(Waitsome)(count, handles, done, indices, call.statuses), done, indices);
}

WRAPPER(Testsome, int count, MPI_Request* handles, int* done, int* indices, MPI_Status* statuses) {
    static State state("MPI_Testsome");
    Completion call(state, count, handles, statuses, count);
    return call.some(REAL(Testsome)(count, handles, done, indices, call.statuses), done, indices);
}
