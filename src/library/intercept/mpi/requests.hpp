// Tracks requests whose bytes are counted later: receives, file reads and persistent sends. A thread may complete a
// request that another thread started.
#pragma once

#include "library/intercept/mpi/rules.hpp"

#include <bit>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

inline constexpr uint64_t no_limit = UINT64_MAX;

// Names the counters in which a request's completion is counted. The serial number distinguishes the request from
// later ones with the same handle.
struct Ticket {
    uint32_t serial;
    uint32_t counters_index;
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
    uint64_t limit = 0;  // the most bytes to count; 0 if only the trace needs the completion
    uint32_t serial = 0;
    Plan plan;
    Posting posting; // valid only for calls that have a History

    void await_bytes(uint32_t counters_index, uint64_t most) {
        limit = most;
        serial = std::max(serial + 1, 1U);
        store(ticket, std::bit_cast<uint64_t>(Ticket{serial, counters_index}));
    }

    void await_for_trace(uint32_t counters_index, const Posting& posted) {
        posting = posted;
        if (posted.action != Posting::nothing)
            await_bytes(counters_index, 0);
    }

    void reset() {
        plan = {};
        store(ticket, 0);
    }
};

extern constinit HandleMap<Request> known_requests;

// Scratch memory for one call. Small amounts are on the stack, and larger ones borrow the thread's spare buffer.
class Scratch {
public:
    explicit Scratch(runtime::ThreadMpi& slot) : slot_(slot) {}
    ~Scratch() {
        if (borrowed_)
            slot_.spare_words = borrowed_;
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    // Call once. Null when out of memory.
    template <class T>
    T* take(int64_t items, size_t extra_bytes = 0) {
        const size_t words = (static_cast<size_t>(items) * sizeof(T) + extra_bytes) / sizeof(uint64_t);
        return reinterpret_cast<T*>(words <= std::size(own_) ? own_ : borrow(words));
    }

private:
    uint64_t* borrow(size_t words) {
        // The buffer is taken out of the slot, because an error handler may make a nested call that needs one too.
        borrowed_ = std::exchange(slot_.spare_words, nullptr);
        if (!borrowed_)
            borrowed_ = runtime::mpi_arena.make<MappedVector<uint64_t>>();
        if (borrowed_ && borrowed_->grow_to(words))
            return borrowed_->items().data();
        note_bytes_lost();
        return nullptr;
    }

    runtime::ThreadMpi& slot_;
    MappedVector<uint64_t>* borrowed_ = nullptr;
    uint64_t own_[256];
};

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
