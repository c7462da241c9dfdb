#include "library/runtime/uring/ring.hpp"

namespace iogauge::runtime::uring {
namespace {

// The rings' counters wrap around.
bool precedes(uint32_t one, uint32_t other) {
    return static_cast<int32_t>(other - one) > 0;
}

// The requests of a chain complete in their order, except for its timeouts. Other requests may complete in any order.
void compare(Request& earlier, Request& later) {
    const bool is_ordered = earlier.chain == later.chain && earlier.opcode() != Opcode::link_timeout &&
                            later.opcode() != Opcode::link_timeout;
    if (is_ordered && !earlier.has_twin)
        return;
    const bool has_same_effect = earlier.effect == later.effect &&
                                 (earlier.effect != Request::Effect::other || earlier.opcode() == later.opcode());
    const bool has_same_file = earlier.target && later.target && earlier.target->file.file == later.target->file.file;
    earlier.has_twin = later.has_twin = true;
    earlier.is_lost = later.is_lost = earlier.is_lost || later.is_lost || !has_same_effect ||
                                      (earlier.effect == Request::Effect::other && !has_same_file);
    earlier.has_unknown_file = later.has_unknown_file =
        earlier.has_unknown_file || later.has_unknown_file || !has_same_file;
}

// Twins share their flags, so the earlier requests need a visit only if the flags of the last have changed.
IOGAUGE_COLD void add_like(Request& first, Request& request) {
    Request& last = *std::exchange(first.last_like, &request);
    request.next = std::exchange(last.next, &request);
    const auto flags = [&] { return std::array{last.has_twin, last.is_lost, last.has_unknown_file}; };
    const auto before = flags();
    compare(last, request);
    // The second pass gives the first requests what the later comparisons have found.
    for (int passes = flags() != before ? 2 : 0; passes > 0; --passes)
        for (Request* twin = &first; twin != &request; twin = twin->next)
            compare(*twin, request);
}

} // namespace

void note_unseen(const Process& process, recording::Note cause) {
    process.store.note(cause);
    process.store.note(recording::io_uring_unseen);
}

// The link is null if no such request is pending.
IOGAUGE_INLINE Request*& Ring::first_with(uint64_t user_data) {
    Request** link = &lists_[hash_index(hash_in(0, user_data), list_bits)];
    while (*link && (*link)->entry.user_data != user_data)
        link = &(*link)->last_like->next;
    return *link;
}

void Ring::begin(const View& view) {
    view_ = view;
    submitted_ = load(*view.submission_head);
    completed_ = load(*view.completion_tail);
    continues_chain_ = false;
    unshared_time_ = 0;
}

// Clearing the whole request would take longer than counting it.
void Ring::release(Request* request) {
    request->has_twin = request->has_unknown_file = request->is_lost = request->has_unread_vector = false;
    request->target.reset();
    --pending_;
    pending_io_ -= request->does_io();
    if (request->paths) {
        spare_paths_.push(std::exchange(request->paths, nullptr));
        request->path = {};
    }
    request->next = std::exchange(spare_requests_, request);
}

void Ring::release_all() {
    for (Request*& list : lists_)
        while (list)
            release(std::exchange(list, list->next));
}

void Ring::note_missed(Thread& thread) {
    const uint32_t head = load(*view_.submission_head);
    if (!precedes(submitted_, head)) [[likely]]
        return;
    bump(thread.totals->ring_requests, head - submitted_);
    submitted_ = head;
    note_unseen(*thread.process, (view_.flags & kernel_polls) != 0 ? recording::ring_polled : recording::ring_bypassed);
}

IOGAUGE_INLINE void Ring::add(const Submission& entry, Ticks moment, const Context& context) {
    // Completions that are never seen leave their requests here, so their number needs a limit.
    constexpr uint32_t most_pending = 1 << 17;
    Process& process = *context.thread.process;
    if (!std::exchange(continues_chain_, (entry.flags & linked) != 0))
        chain_ = submitted_;
    Request* request = spare_requests_           ? std::exchange(spare_requests_, spare_requests_->next)
                       : pending_ < most_pending ? process.make<Request>()
                                                 : nullptr;
    if (!request)
        return note_unseen(process, recording::ring_overrun);
    request->entry = entry;
    request->position = submitted_;
    request->chain = chain_;
    request->submitted = moment;
    describe(*request, context);
    ++pending_;
    pending_io_ += request->does_io();
    if (request->effect == Request::Effect::unknown) [[unlikely]] {
        note_unseen(process, recording::ring_unsupported);
        request->is_lost = true;
    }
    if ((entry.flags & skips_success) != 0) [[unlikely]] {
        if (request->does_io())
            note_unseen(process, recording::ring_without_result);
        return release(request);
    }
    if (request->has_unread_vector)
        request->next_with_vector = std::exchange(with_vectors_, request);
    Request*& first = first_with(entry.user_data);
    if (first) [[unlikely]]
        return add_like(*first, *request);
    request->next = nullptr;
    first = request->last_like = request;
}

void Ring::read_vectors(Memory& memory) {
    for (; with_vectors_; with_vectors_ = with_vectors_->next_with_vector)
        if (with_vectors_->has_unread_vector)
            describe_vector(*with_vectors_, memory, false);
}

void Ring::take_submissions(Thread& thread, Memory& memory, uint32_t tail, Ticks moment) {
    note_missed(thread);
    read_vectors(memory);
    submitter_ = &thread;
    const Context context{thread, memory, files, spare_paths_};
    const uint32_t mask = view_.submission_count - 1;
    const int scale = (view_.flags & large_submissions) != 0 ? 2 : 1;
    if (tail - submitted_ > view_.submission_count)
        return;
    bump(thread.totals->ring_requests, tail - submitted_);
    for (; submitted_ != tail; ++submitted_)
        if (const uint32_t index = view_.array ? load(view_.array[submitted_ & mask]) : submitted_ & mask;
            index <= mask)
            add(view_.submissions[size_t{index} * scale], moment, context);
}

// Returns the part of `time` that it has counted.
IOGAUGE_INLINE Ticks Ring::complete(const Completion& completion, Interval time, bool is_fresh,
                                    const Context& context) {
    Request*& first = first_with(completion.user_data);
    Request* request = first;
    if (!request) // Another ring has sent it, or its request was missed.
        return 0;
    const Process& process = *context.thread.process;
    const bool is_result = (completion.flags & is_notification) == 0;
    const bool failed = completion.result < 0;
    if (request->has_unread_vector)
        describe_vector(*request, context.memory, completion.result > 0 && is_fresh && submitter_ == &context.thread);
    // A thread may have waited for something else before this request was submitted.
    time.start = std::min(std::max(time.start, request->submitted), time.end);
    if (request->is_lost && request->effect != Request::Effect::unknown)
        note_unseen(process, recording::ring_ambiguous);
    // Like requests on one file that all move what they asked for can be counted in any order.
    const bool is_whole =
        request->effect == Request::Effect::other || request->requested == uint64_t(completion.result);
    if (request->has_twin && request->does_io() && (request->has_unknown_file || !is_whole))
        process.store.note(recording::ring_ambiguous);
    if (is_result && !request->is_lost)
        count_result(*request, {failed ? -1 : completion.result, failed ? -completion.result : 0, time}, is_fresh,
                     context);
    const Ticks counted = is_result && !request->is_lost && request->does_io() ? time.length() : 0;
    if ((completion.flags & more_follow) == 0) {
        if (request->last_like != request)
            request->next->last_like = request->last_like;
        release(std::exchange(first, request->next));
    }
    return counted;
}

void Ring::take_completions(Thread& thread, Memory& memory, Interval call) {
    count_completions(thread, memory, call);
    read_vectors(memory);
    if (is_awaited_ != (pending_io_ != 0))
        note_awaited(*thread.process);
}

void Ring::note_awaited(Process& process) {
    const bool was_awaited = std::exchange(is_awaited_, pending_io_ != 0);
    if (is_awaited_ && !was_awaited && fetch_add(process.awaited_rings, 1) == 0)
        process.store.note(recording::awaits_ring);
    else if (was_awaited && !is_awaited_ && fetch_add(process.awaited_rings, UINT64_MAX) == 1)
        process.store.withdraw(recording::awaits_ring);
}

IOGAUGE_INLINE void Ring::count_completions(Thread& thread, Memory& memory, Interval call) {
    // liburing's functions call one another, so this call may contain the last one.
    unshared_time_ +=
        Interval{last_caller_ == &thread ? std::max(call.start, last_return_) : call.start, call.end}.length();
    last_caller_ = &thread;
    last_return_ = call.end;
    const uint32_t tail = load(*view_.completion_tail);
    if (tail == completed_ && (pending_io_ != 0 || unshared_time_ == 0))
        return;
    Ticks uncounted = std::exchange(unshared_time_, 0);
    const uint32_t count = tail - completed_;
    const Ticks share = count > 1 ? uncounted / count : uncounted;
    const Context context{thread, memory, files, spare_paths_};
    const int scale = (view_.flags & large_completions) != 0 ? 2 : 1;
    for (; completed_ != tail; ++completed_) {
        const Completion completion = view_.completions[size_t{completed_ & (view_.completion_count - 1)} * scale];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (load(*view_.completion_tail) - completed_ > view_.completion_count) [[unlikely]] {
            if (pending_io_ != 0)
                note_unseen(*thread.process, recording::ring_overrun);
            release_all();
            completed_ = tail;
            break;
        }
        const Ticks end = call.end - (tail - completed_ - 1) * share;
        const bool is_fresh = !precedes(completed_, load(*view_.completion_head));
        uncounted -= complete(completion, {end - share, end}, is_fresh, context);
    }
    bump(thread.totals->waits.time, uncounted);
}

void Ring::poll(Thread& thread, Memory& memory) {
    kernel::Readability readability;
    if (!readability.holds(view_.submission_head, sizeof(uint32_t)) ||
        !readability.holds(view_.completion_tail, sizeof(uint32_t))) {
        note_unseen(*thread.process, recording::ring_bypassed);
        view_ = {};
        return;
    }
    note_missed(thread);
    const Ticks moment = last_return_ != 0 ? now() : 0;
    take_completions(thread, memory, {moment, moment});
}

// A request on a socket or a pipe that is still waiting has moved nothing.
void Ring::note_unfinished(const Process& process) const {
    for (const Request* request : lists_)
        for (; request; request = request->next)
            if (request->does_io() && (!request->target || request->target->kind <= FileKind::block_device) &&
                precedes(request->position, load(*view_.submission_head)))
                return note_unseen(process, recording::ring_without_result);
}

void Ring::end(Thread& thread, Memory& memory) {
    if (is_live())
        poll(thread, memory);
    if (is_live())
        note_unfinished(*thread.process);
    release_all();
    note_awaited(*thread.process);
    files.clear();
    view_ = {};
}

} // namespace iogauge::runtime::uring
