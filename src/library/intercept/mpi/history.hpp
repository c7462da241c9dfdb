// What is kept of an MPI call beyond its counters: its events in the trace, and its site.
// These functions take no Call, so that the inline wrappers can keep their Call in registers.
#pragma once

#include "core/model/states.hpp"
#include "library/intercept/mpi/back_end.hpp"
#include "library/runtime/mpi.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// A message's other end, as the program gave it.
struct Envelope {
    int peer = 0;
    int tag = 0;
    Handle comm{};
};

// An Envelope as the trace stores it. It stays valid after the communicator's handle is freed.
struct Address {
    uint32_t communicator = 0; // 0 if the message is not traced
    int peer = 0;
    int tag = 0;
    bool partitioned = false;
};

// What the trace needs to know when a request completes.
struct Posting {
    enum Action : uint8_t { nothing, sends, receives, receives_without_status };

    Action action = nothing;
    uint16_t thread = 0; // of a send
    Address address{};
    uint64_t order = 0; // when a receive was posted, or how many sends its thread had traced before
    uint64_t bytes = 0; // of a receive without a status
};

class History {
public:
    History(runtime::Thread& thread, uint32_t function, const MpiCalls& counters, bool is_paused)
        : thread_(thread), function_(function), is_paused_(is_paused), counters_(counters),
          counted_before_(counters.bytes) {}

    [[nodiscard]] bool is_traced() const { return thread_.keeps_trace; }
    // A call that MPI_Pcontrol has paused is traced, but has no site.
    [[nodiscard]] bool is_paused() const { return is_paused_; }

    void enter(Ticks start);
    void leave(Ticks end, bool failed);

    // Call the following functions after the real call and before `leave`.
    [[nodiscard]] Address address_of(Envelope envelope) const;
    void send(Address address, uint64_t bytes);
    [[nodiscard]] const Posting& last_send() const { return last_send_; }
    [[nodiscard]] Posting post_receive(Address address);
    // For a receive whose bytes this call has counted already.
    [[nodiscard]] Posting post_receive_of(Address address, uint64_t bytes);
    void receive(const Posting& posting, const void* status, Ticks end);
    // `bytes` have been counted under the function that started the request.
    void complete(const Posting& posting, const void* status, uint64_t bytes, Ticks end);
    void await_send(const Posting& posting, Ticks end) const;
    void collective(Handle comm, const int* root, Ticks end);
    // `offset` is `at_position` if it is not known.
    void access(IoOperation operation, const runtime::File* file, int64_t offset, uint64_t bytes, bool failed);

private:
    [[nodiscard]] uint64_t counted(Direction direction) const {
        return counters_.bytes[direction] - counted_before_[direction];
    }
    void trace_receive(const Posting& posting, const void* status, Ticks end) const;

    runtime::Thread& thread_;
    uint32_t function_;
    bool is_paused_;
    const MpiCalls& counters_;
    ByDirection<uint64_t> counted_before_;
    // The part of this call's counted bytes that its trace events already report.
    ByDirection<uint64_t> traced_{};
    uint64_t completed_bytes_ = 0;
    const runtime::File* file_ = nullptr;
    Ticks start_ = 0;
    Posting last_send_;
};

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
