// The rules for calls that complete or free a request.
#include "library/intercept/mpi/requests.hpp"

#include <cstring>

namespace iogauge::intercept::mpi {
namespace {

// A snapshot of a request. It must be taken before the real call if another thread could be given the same handle as
// soon as the request completes.
struct Awaited {
    Request* request;
    uint64_t ticket;
    uint64_t limit;

    IOGAUGE_INLINE static Awaited of(Handle handle) {
        Request* request = known_requests.find(key_of(handle));
        return request ? Awaited{request, load(request->ticket), request->limit} : Awaited{};
    }

    [[nodiscard]] IOGAUGE_INLINE Posting posting() const { return ticket != 0 ? request->posting : Posting{}; }

    // Counts the bytes of the completed request. If `posted` is null, the request's own posting is used.
    IOGAUGE_INLINE void settle(const Call& call, const void* status, const Posting* posted = nullptr) const {
        if (ticket == 0 || (call.error != 0 && !back_end.shows_success(status)))
            return;
        replace_if(request->ticket, ticket, 0);
        // The status of a read from a file need not say whether it was cancelled.
        if (limit == no_limit && back_end.was_cancelled(status))
            return;
        MpiCalls& starter = call.slot.calls_of(std::bit_cast<Ticket>(ticket).counters_index);
        const uint64_t bytes = std::min(back_end.bytes_in(status), limit);
        bump(starter.bytes[reading], bytes);
        if (call.history) [[unlikely]]
            call.history->complete(posted ? *posted : request->posting, status, bytes, call.time.end);
    }
};

// A Wait or Test call, with scratch memory for the statuses that the program ignores. A program may poll thousands of
// requests, so unless threads can overlap in MPI, the handles are only copied and just the completed ones are looked
// up.
class Completion {
public:
    Completion(Call& call, int64_t count, Handles requests, Statuses statuses, int64_t status_count)
        : call_(call), scratch_(call.slot) {
        if (count <= 0 || !requests)
            return;
        const bool may_overlap = load(calls_may_overlap);
        const size_t status_bytes = static_cast<size_t>(status_count) * sizeof(StatusBuffer);
        const size_t posting_bytes = may_overlap && call.history ? static_cast<size_t>(count) * sizeof(Posting) : 0;
        auto* entries = scratch_.take<Awaited>(count, status_bytes + posting_bytes);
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
    Scratch scratch_;
    size_t count_ = 0;
    const Awaited* awaited_ = nullptr;
    Posting* postings_ = nullptr;
    Handles handles_;
};

} // namespace

void complete_one(Call& call, Handles request, const int* flag, Statuses status) {
    const Awaited awaited = request ? Awaited::of(request[0]) : Awaited{};
    StatusBuffer own_status{};
    if (awaited.ticket != 0)
        status.if_ignored_use(own_status.data());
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
    StatusBuffer status{};
    const bool is_complete = awaits_bytes && back_end.is_complete(request[0], status.data());
    if (awaits_bytes && !is_complete)
        note_bytes_lost();
    if (awaited.request)
        awaited.request->reset();
    if (call.make() && is_complete)
        awaited.settle(call, status.data(), &posting);
}

} // namespace iogauge::intercept::mpi
