// Follows one ring with cursors of its own, and writes nothing of the program's. A submission is read before the kernel
// takes it. A completion stays readable after the program has consumed it, until the ring wraps.
#pragma once

#include "core/base/hash.hpp"
#include "library/runtime/uring/request.hpp"

namespace iogauge::runtime::uring {

// Where a ring's parts can be read in this process.
struct View {
    const uint32_t* submission_head = nullptr;
    const uint32_t* submission_tail = nullptr;
    const uint32_t* array = nullptr; // null if the entries are submitted in their order
    const Submission* submissions = nullptr;
    const uint32_t* completion_head = nullptr;
    const uint32_t* completion_tail = nullptr;
    const Completion* completions = nullptr;
    uint32_t submission_count = 0;
    uint32_t completion_count = 0;
    uint32_t flags = 0;
};

// The caller holds a lock on it.
class Ring {
public:
    // What has been submitted or has completed by now is not counted.
    void begin(const View& view);
    // Counts the last results, and forgets the ring.
    void end(Thread& thread, Memory& memory);
    [[nodiscard]] bool is_live() const { return view_.submission_head != nullptr; }
    [[nodiscard]] const View& view() const { return view_; }

    [[nodiscard]] bool has_completions() const { return load(*view_.completion_tail) != completed_; }

    // For a call that is about to submit the entries before `tail`.
    void take_submissions(Thread& thread, Memory& memory, uint32_t tail, Ticks moment);
    // Counts the new completions. They share the time that threads have spent in calls on the ring, of which `call` is
    // the latest: the kernel does not tell how long each took.
    void take_completions(Thread& thread, Memory& memory, Interval call);
    // For a ring that the program may have unmapped unseen. Also notes the requests that were missed.
    void poll(Thread& thread, Memory& memory);
    // Notes it if the result of a request on a file may never be seen.
    void note_unfinished(const Process& process) const;

    RegisteredFiles files;

private:
    static constexpr int list_bits = 9;

    Request*& first_with(uint64_t user_data);
    void count_completions(Thread& thread, Memory& memory, Interval call);
    void read_vectors(Memory& memory);
    void note_awaited(Process& process);
    void note_missed(Thread& thread);
    void add(const Submission& entry, Ticks moment, const Context& context);
    Ticks complete(const Completion& completion, Interval time, bool is_fresh, const Context& context);
    void release(Request* request);
    void release_all();

    View view_;
    uint32_t submitted_ = 0;
    uint32_t completed_ = 0;
    uint32_t chain_ = 0;
    bool continues_chain_ = false;
    bool is_awaited_ = false;
    uint32_t pending_ = 0;
    uint32_t pending_io_ = 0;
    Ticks unshared_time_ = 0;
    const Thread* last_caller_ = nullptr;
    Ticks last_return_ = 0;
    Request* with_vectors_ = nullptr; // those of the latest submission
    const Thread* submitter_ = nullptr;
    Request* spare_requests_ = nullptr;
    FreeList<PathCopies> spare_paths_;
    Request* lists_[1 << list_bits] = {};
};

// Notes the cause, and that bytes are missing for it.
void note_unseen(const Process& process, recording::Note cause);

} // namespace iogauge::runtime::uring
