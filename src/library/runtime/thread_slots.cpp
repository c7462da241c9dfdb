#include "library/runtime/thread_slots.hpp"

#include "library/runtime/history.hpp"
#include "library/runtime/process.hpp"
#include "library/runtime/trace.hpp"

namespace iogauge::runtime {
namespace {

void move_totals_to_shared_record(Thread& thread, const void*) {
    const auto own = words_of(*thread.totals);
    const auto shared = words_of(thread.process->store.shared_totals());
    for (size_t index = 0; index < own.size(); ++index)
        if (own[index] != 0)
            fetch_add(shared[index], exchange(own[index], 0));
}

} // namespace

void ThreadSlots::reset(Process& process) {
    process_ = &process;
    threads_ = next_to_check_ = nullptr;
    thread_count_ = 0;
}

Thread* ThreadSlots::make(int tid, recording::Role role) {
    auto* thread = process_->make<Thread>();
    if (!thread)
        return nullptr;
    thread->process = process_;
    thread->files.begin(*thread);
    thread->role = role;
    thread->tid = tid;
    if (const uint32_t index = fetch_add(thread_count_, 1) + 1; index <= recording::most_threads) {
        thread->record = process_->store.append<recording::ThreadRecord>(recording::Kind::thread, index,
                                                                         static_cast<uint32_t>(role));
        thread->index = thread->record ? index : 0;
    }
    begin_history(*thread);
    if (thread->record) {
        thread->record->tid = tid;
        thread->totals = &thread->record->totals;
        return thread;
    }
    if (load(thread_count_) > recording::most_threads)
        process_->store.note(recording::could_not_grow);
    if (role == recording::Role::program)
        thread->after_call = move_totals_to_shared_record;
    thread->totals = process_->make<Totals>();
    return thread->totals ? thread : nullptr;
}

Thread* ThreadSlots::with_id(int tid) const {
    Thread* thread = load(threads_);
    while (thread && load(thread->tid) != tid)
        thread = thread->next;
    return thread;
}

void ThreadSlots::reserve(int tid) {
    has_reserved_threads_ = true;
    if (Thread* thread = add(tid))
        thread->pinned = true;
}

Thread* ThreadSlots::add(int tid) {
    if (Thread* reserved = has_reserved_threads_ ? with_id(tid) : nullptr)
        return reserved;
    // A new thread looks at only a few slots, in turn. That keeps its start cheap, and still keeps the number of slots
    // within a small multiple of the number of threads that run at once.
    constexpr int slots_checked = 4;
    Thread* candidate = load(next_to_check_);
    for (int checked = 0; checked < slots_checked; ++checked, candidate = candidate->next) {
        if (!candidate && !(candidate = load(threads_)))
            break;
        store(next_to_check_, candidate->next);
        const int owner = load(candidate->tid);
        if (!candidate->pinned && tid > 0 && (owner == tid || process_->inspector().thread_has_ended(owner)) &&
            replace_if(candidate->tid, owner, tid)) {
            candidate->files.hand_over();
            if (candidate->record) {
                candidate->record->tid = tid;
                candidate->after_call = nullptr;
                candidate->watchers = nullptr;
            }
            if (candidate->keeps_trace)
                append_event(*candidate, recording::EventKind::new_thread, 0, 0, now());
            return candidate;
        }
    }
    Thread* thread = make(tid, recording::Role::program);
    if (thread)
        push_front(threads_, thread, &Thread::next);
    return thread;
}

Thread* ThreadSlots::library_counters_of(Thread& thread) {
    if (thread.role != recording::Role::program)
        return &thread;
    if (!thread.library_counters && (thread.library_counters = make(thread.tid, recording::Role::library)))
        thread.library_counters->owner = &thread;
    return thread.library_counters;
}

} // namespace iogauge::runtime
