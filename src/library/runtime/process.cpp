// A process's beginning and end, and its threads' slots.
#include "library/runtime/process.hpp"

#include "library/runtime/history.hpp"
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

void Process::begin(const Inspector& inspector, bool tells_files_apart, const Options& wanted) {
    inspector_ = &inspector;
    options = wanted;
    tells_files_apart_ = tells_files_apart && !store.is_spilling();
    threads_ = next_to_check_ = nullptr;
    thread_count_ = 0;
    working_directory_ = 0;
    std::fill(std::begin(pending_requests), std::end(pending_requests), RequestList{});
    request_places = 0;
    descriptors.arena().account = &store.budget;
    files_.reset(store, descriptors.arena(), options.file_limit, ++generation_);
    invalidate_positions();
}

void Process::end() {
    store.close();
    descriptors.arena().release();
}

void Process::start_telling_files_apart() {
    if (tells_files_apart_)
        return;
    tells_files_apart_ = true;
    descriptors.forget_range(0, UINT32_MAX);
}

Thread* Process::make_thread(int tid, recording::Role role) {
    auto* thread = make<Thread>();
    if (!thread)
        return nullptr;
    thread->process = this;
    thread->role = role;
    thread->tid = tid;
    if (const uint32_t index = fetch_add(thread_count_, 1) + 1; index <= recording::most_threads) {
        thread->record =
            store.append<recording::ThreadRecord>(recording::Kind::thread, index, static_cast<uint32_t>(role));
        thread->index = thread->record ? index : 0;
    }
    begin_history(*thread);
    if (thread->record) {
        thread->record->tid = tid;
        thread->totals = &thread->record->totals;
        return thread;
    }
    if (load(thread_count_) > recording::most_threads)
        store.note(recording::could_not_grow);
    if (role == recording::Role::program)
        thread->after_call = move_totals_to_shared_record;
    thread->totals = make<Totals>();
    return thread->totals ? thread : nullptr;
}

Thread* Process::thread_with_id(int tid) const {
    Thread* thread = load(threads_);
    while (thread && load(thread->tid) != tid)
        thread = thread->next;
    return thread;
}

void Process::reserve_thread(int tid) {
    has_reserved_threads_ = true;
    if (Thread* thread = add_thread(tid))
        thread->pinned = true;
}

Thread* Process::add_thread(int tid) {
    if (Thread* reserved = has_reserved_threads_ ? thread_with_id(tid) : nullptr)
        return reserved;
    // Looking at a few slots in turn keeps a thread's start cheap, and the slots within a small multiple of the
    // threads.
    constexpr int slots_checked = 4;
    Thread* candidate = load(next_to_check_);
    for (int checked = 0; checked < slots_checked; ++checked, candidate = candidate->next) {
        if (!candidate && !(candidate = load(threads_)))
            break;
        iogauge::store(next_to_check_, candidate->next);
        const int owner = load(candidate->tid);
        if (!candidate->pinned && tid > 0 && (owner == tid || inspector_->thread_has_ended(owner)) &&
            replace_if(candidate->tid, owner, tid)) {
            candidate->hand_over();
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
    Thread* thread = make_thread(tid, recording::Role::program);
    if (thread)
        push_front(threads_, thread, &Thread::next);
    return thread;
}

Thread* Process::library_counters_of(Thread& thread) {
    if (thread.role != recording::Role::program)
        return &thread;
    if (!thread.library_counters && (thread.library_counters = make_thread(thread.tid, recording::Role::library)))
        thread.library_counters->owner = &thread;
    return thread.library_counters;
}

} // namespace iogauge::runtime
