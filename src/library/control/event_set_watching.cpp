// How a running set follows its thread: after each call, for overflow handlers and levels, and through fork.
#include "library/control/event_set.hpp"

namespace iogauge::control {

void EventSet::watch(runtime::Thread& thread) {
    thread_ = &thread;
    generation_ = runtime::fork_gate.generation;
    next_running_ = static_cast<EventSet*>(thread.watchers);
    thread.watchers = this;
    if (watches_calls_)
        thread.after_call = after_call;
}

void EventSet::stop_watching() {
    if (runtime::Thread* thread = std::exchange(thread_, nullptr)) {
        auto* first = static_cast<EventSet*>(thread->watchers);
        bool still_watched = false;
        for (EventSet** link = &first; *link;) {
            if (*link == this) {
                *link = next_running_;
            } else {
                still_watched |= (*link)->watches_calls_;
                link = &(*link)->next_running_;
            }
        }
        thread->watchers = first;
        if (!still_watched)
            thread->after_call = nullptr;
    }
}

void EventSet::check_thresholds(const void* caller) {
    if (in_handler_ || busy_)
        return;
    read(false);
    const int saved_errno = errno;
    in_handler_ = true;
    for (size_t position = 0; running_ && position < counters_.size(); ++position) {
        // The handler may read, reset or stop the set.
        while (running_ && counters_[position].threshold != 0 &&
               values_[position] >= counters_[position].next_overflow) {
            counters_[position].next_overflow += counters_[position].threshold;
            const long long value = values_[position];
            const int64_t next = counters_[position].next_overflow;
            handler_(handler_context_, static_cast<int>(position), caller);
            values_[position] = counters_[position].next_overflow == next ? value : 0;
        }
    }
    in_handler_ = false;
    errno = saved_errno;
}

void EventSet::after_call(runtime::Thread& thread, const void* caller) {
    for (auto* set = static_cast<EventSet*>(thread.watchers); set; set = set->next_running_)
        if (set->watches_calls_ && set->running_)
            set->check_thresholds(caller);
}

void EventSet::read_sets_of_this_thread() {
    const runtime::ThreadState& state = runtime::thread_state;
    if (state.thread && state.generation == runtime::fork_gate.generation)
        for (auto* set = static_cast<EventSet*>(state.thread->watchers); set; set = set->next_running_)
            set->read(false);
}

void EventSet::watch_again_in_child() {
    const runtime::Thread* parents = runtime::thread_state.thread;
    for (auto* set = parents ? static_cast<EventSet*>(parents->watchers) : nullptr; set;)
        std::exchange(set, set->next_running_)->read(false); // which moves it to the child's list
}

} // namespace iogauge::control
