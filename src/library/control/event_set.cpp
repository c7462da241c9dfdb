#include "library/control/event_set.hpp"

#include "core/base/text.hpp"
#include "library/control/heap.hpp"
#include "library/runtime/streams.hpp"

namespace iogauge::control {

using runtime::monitor;

namespace {

constinit ClockPair clock_origin;
constinit uint64_t clock_rate_bits = 0;

} // namespace

void begin_measuring_clock() {
    if (clock_origin.ticks == 0)
        clock_origin = ClockPair::take();
}

double own_ns_per_tick() {
    constexpr int64_t baseline_ns = 1'000'000;
    if (load(clock_rate_bits) == 0)
        replace_if(clock_rate_bits, 0, std::bit_cast<uint64_t>(measure_ns_per_tick(clock_origin, baseline_ns)));
    return std::bit_cast<double>(load(clock_rate_bits));
}

EventSet::~EventSet() {
    stop();
    for (Counter& counter : counters_.items())
        leave_group(counter);
    release_unused_sources();
}

void EventSet::release_unused_sources() {
    for (Source** link = &sources_; *link;) {
        const Group* user = groups_;
        while (user && user->other != &(*link)->process)
            user = user->next;
        if (user)
            link = &(*link)->next;
        else
            destroy(std::exchange(*link, (*link)->next));
    }
}

OtherProcess* EventSet::other_process_for(const EventRequest& request) {
    const int id = request.pid != 0 ? request.pid : attached_tid_;
    const int tid = request.whole_process ? 0 : attached_tid_;
    Source* source = sources_;
    while (source && (source->id != id || source->tid != tid))
        source = source->next;
    if (!source && (source = create<Source>(id, tid)))
        push_front(sources_, source, &Source::next);
    return source ? &source->process : nullptr;
}

iogauge_status EventSet::join_group(Counter& counter) {
    const EventRequest& request = counter.request;
    const uint16_t needs = request.needs();
    // A thread of this process is read from this process's own recording.
    const int id = request.pid != 0 ? request.pid : attached_tid_;
    OtherProcess* other = nullptr;
    if (!request.whole_job && id != 0 && kernel::call(SYS_tgkill, kernel::process_id(), id, 0) != 0) {
        if (!(other = other_process_for(request)))
            return IOGAUGE_NO_MEMORY;
        if (!other->open(problem_) || !other->can_give(request, problem_))
            return IOGAUGE_EXPLAINED;
    } else if (!runtime::activate_monitor((needs & needs_files) != 0)) {
        return IOGAUGE_NO_MEMORY;
    }
    if (!other && request.is_of_datasets() && runtime::monitor.settings.rebinding == runtime::Switch::off) {
        TextBuilder(problem_) << "the calls of HDF5 and NetCDF are not seen under IOGAUGE_REBIND=0";
        return IOGAUGE_EXPLAINED;
    }
    if (!other && !prepare_rings_and_mappings(needs))
        return IOGAUGE_EXPLAINED;
    if (request.whole_job && !can_count_job(request))
        return IOGAUGE_EXPLAINED;

    Group* group = groups_;
    while (group && (group->other != other || group->whole_process != request.whole_process ||
                     group->whole_job != request.whole_job || !group->selection.has_globs_of(request)))
        group = group->next;
    if (!group) {
        if (!(group = create<Group>(request, other)))
            return IOGAUGE_NO_MEMORY;
        push_front(groups_, group, &Group::next);
    }
    group->selection.need(request);
    group->has_state_events |= request.event->behaviour == Behaviour::state;
    ++group->members;
    counter.group = group;
    return IOGAUGE_OK;
}

void EventSet::leave_group(Counter& counter) {
    Group* group = std::exchange(counter.group, nullptr);
    if (!group || --group->members != 0)
        return;
    Group** link = &groups_;
    while (*link != group)
        link = &(*link)->next;
    *link = group->next;
    destroy(group);
}

iogauge_status EventSet::put(int position, const EventRequest& request) {
    for (const Counter& other : counters_.items()) {
        if (other.event && request.window_ms != 0 && other.request.window_ms != 0 &&
            other.request.window_ms != request.window_ms) {
            TextBuilder(problem_)
                << "the events of one set share one window; give them the same :window, or give it once";
            return IOGAUGE_EXPLAINED;
        }
    }
    if (!counters_.grow_to(position + 1))
        return IOGAUGE_NO_MEMORY;
    Counter counter{};
    counter.event = request.event;
    counter.formula = request.event->formula();
    counter.request = request;
    // A mapping belongs to no thread.
    counter.request.whole_process |= (request.needs() & (needs_mappings | needs_faults)) != 0;
    const iogauge_status status = join_group(counter);
    if (status == IOGAUGE_OK)
        counters_[position] = counter;
    release_unused_sources();
    return status;
}

void EventSet::remove(int position) {
    leave_group(counters_[position]);
    counters_[position] = {};
    release_unused_sources();
}

iogauge_status EventSet::attach(int tid) {
    const int previous = std::exchange(attached_tid_, tid);
    for (Source* source = sources_; source; source = source->next)
        source->process.close();
    iogauge_status status = IOGAUGE_OK;
    if (tid != 0 && kernel::call(SYS_kill, tid, 0) == -ESRCH) {
        TextBuilder(problem_) << "there is no process or thread " << static_cast<uint64_t>(tid);
        status = IOGAUGE_EXPLAINED;
    }
    for (Counter& counter : counters_.items()) {
        if (!counter.event || status != IOGAUGE_OK)
            continue;
        Counter before = counter;
        if ((status = join_group(counter)) == IOGAUGE_OK)
            leave_group(before);
    }
    release_unused_sources();
    if (status != IOGAUGE_OK && tid != 0) {
        Problem reason;
        TextBuilder(reason) << problem_;
        attach(previous == tid ? 0 : previous);
        TextBuilder(problem_) << reason;
    }
    return status;
}

void EventSet::arm(int position, int64_t threshold, iogauge_overflow_handler handler, void* context) {
    counters_[position].threshold = threshold;
    handler_ = handler;
    handler_context_ = context;
}

void EventSet::bind(Group& group) {
    recording::Store& store = group.other ? group.other->store() : monitor.process.store;
    uint32_t slot = Selection::all_threads;
    group.attached_thread = nullptr;
    group.thread_is_lost = false;
    if (!group.whole_process && !(group.other && group.other->is_from_proc())) {
        if (attached_tid_ != 0 && !group.other)
            monitor.process.threads.reserve(attached_tid_);
        slot = attached_tid_ != 0 ? slot_of_thread(store, attached_tid_, &group.attached_thread) : thread_->index;
    }
    // The slot may have had earlier threads. Their counts can be subtracted from a sum, but not from a highest offset,
    // so a set with such events gives the thread fresh parts.
    uint64_t own_parts = 0;
    if (group.has_state_events && !group.whole_process && attached_tid_ == 0) {
        own_parts = thread_->files.separate_from_predecessors();
        runtime::forget_stream_counters(*thread_);
    }
    group.selection.bind(store, slot, own_parts);
    group.timebase = {group.other ? store.header().ns_per_tick : 0, store.header().start_ticks};
    if (!group.other && (own_needs_ & needs_clock) != 0)
        group.timebase.ns_per_tick = own_ns_per_tick();
    for (Counter& counter : counters_.items())
        if (counter.group == &group)
            counter.scale = {counter.event->unit, group.timebase.ns_per_tick};
}

void EventSet::count_as_user(int change) const {
    if ((own_needs_ & needs_clock) != 0)
        fetch_add(monitor.clock_users, change);
    if ((own_needs_ & needs_probe) != 0)
        fetch_add(monitor.probe_users, change);
    if ((own_needs_ & needs_file_totals) != 0)
        fetch_add(monitor.process.file_totals_users, change);
}

iogauge_status EventSet::start() {
    bool counts_own_process = false;
    own_needs_ = 0;
    watches_calls_ = counts_job_ = false;
    for (const Counter& counter : counters_.items()) {
        if (!counter.event)
            continue;
        OtherProcess* other = counter.group->other;
        if (other && (!other->open(problem_) || !other->can_give(counter.request, problem_)))
            return IOGAUGE_EXPLAINED;
        if (!other) {
            counts_own_process = true;
            counts_job_ |= counter.request.whole_job;
            own_needs_ |= counter.request.needs();
            watches_calls_ |= counter.threshold != 0 || counter.event->behaviour == Behaviour::level;
        }
    }
    if (counts_own_process) {
        runtime::Thread* thread = runtime::find_thread(nullptr);
        if (!thread || !thread->record) {
            TextBuilder(problem_) << "there is no room for this thread's counters; free some disk space or memory";
            return IOGAUGE_EXPLAINED;
        }
        watch(*thread);
    }
    running_ = true;
    count_as_user(1);
    for (Group* group = groups_; group; group = group->next)
        bind(*group);
    own_totals_ = find_own_totals();
    reset();
    return IOGAUGE_OK;
}

void EventSet::stop() {
    if (std::exchange(running_, false))
        count_as_user(-1);
    stop_watching();
    for (Counter& counter : counters_.items())
        counter.threshold = 0;
    for (Source* source = sources_; source; source = source->next)
        source->process.close();
}

// After a fork or an exec the counts go on in a new recording, from 0.
void EventSet::carry_over(const OtherProcess* from) {
    for (Group* group = groups_; group; group = group->next)
        if (group->other == from)
            bind(*group);
    for (Counter& counter : counters_.items()) {
        if (counter.event && counter.group->other == from && !counter.counts_job()) {
            counter.base = -counter.count;
            counter.weight_base = -counter.weight;
        }
    }
}

IOGAUGE_INLINE long long EventSet::evaluate(Counter& counter) {
    const Event& event = *counter.event;
    const Group& group = *counter.group;
    const Selection& selection = group.selection;
    const uint64_t raw = counter.formula.of_totals ? selection.sum(counter.formula.of_totals) : selection.value(event);
    if (event.behaviour == Behaviour::level && static_cast<int64_t>(raw - counter.base) < 0)
        counter.base = raw;
    counter.count = event.behaviour == Behaviour::state ? raw : raw - counter.base;
    if (counter.formula.weight)
        counter.weight = selection.sum(counter.formula.weight) - counter.weight_base;
    if (!selection.is_complete(counter.request) ||
        (group.other && (group.thread_is_lost || !group.other->is_followed()))) [[unlikely]]
        return not_measured;
    if (counter.formula.weight)
        return counter.weight == 0 ? 0 : static_cast<long long>(counter.count / counter.weight);
    if (event.unit == Unit::timestamp)
        return static_cast<long long>(group.timebase.moment(counter.count));
    return counter.scale(counter.count);
}

void EventSet::evaluate_all() {
    for (Group* group = groups_; group; group = group->next) {
        if (group->other && !group->whole_process && !group->other->is_from_proc()) [[unlikely]] {
            if (!group->attached_thread) // a new program's recording may not have had its first thread yet
                bind(*group);
            else // once its slot has gone to another thread, its own calls cannot be told from that one's
                group->thread_is_lost |= load(group->attached_thread->tid) != attached_tid_;
        }
        if (!group->whole_job)
            group->selection.refresh();
    }
    for (size_t position = 0; position < counters_.size(); ++position)
        if (counters_[position].event && !counters_[position].counts_job())
            values_[position] = evaluate(counters_[position]);
}

// The commonest kind of set has only sums over one thread's totals, so it gets a quicker way of being read.
const Totals* EventSet::find_own_totals() const {
    const auto is_sum = [](const Counter& counter) {
        return counter.event && counter.event->behaviour == Behaviour::sum;
    };
    const bool is_simple =
        groups_ && !groups_->next && !groups_->other && std::ranges::all_of(counters_.items(), is_sum);
    return is_simple ? groups_->selection.only_totals() : nullptr;
}

IOGAUGE_INLINE void EventSet::evaluate_own_sums() {
    long long* value = values_;
    for (Counter& counter : counters_.items()) {
        counter.count = counter.formula.of_totals(*own_totals_) - counter.base;
        *value++ = counter.scale(counter.count);
    }
}

void EventSet::refresh_sources() {
    for (Source* source = sources_; source; source = source->next) {
        OtherProcess& other = source->process;
        if (!other.store().is_open())
            continue;
        other.refresh();
        while (load(other.store().header().ending) == recording::Ending::exec) {
            evaluate_all();
            if (!other.follow_exec())
                break;
            carry_over(&other);
        }
    }
}

IOGAUGE_COLD bool EventSet::move_to_child() {
    runtime::Thread* child = runtime::find_thread(nullptr);
    if (!child || !child->record)
        return false;
    watch(*child);
    carry_over(nullptr);
    own_totals_ = find_own_totals();
    return true;
}

IOGAUGE_INLINE void EventSet::refresh() {
    if (thread_ && generation_ != runtime::fork_gate.generation && !move_to_child())
        return;
    if (thread_ && thread_ == runtime::thread_state.thread) [[likely]]
        runtime::settle_own_streams(*thread_);
    if (thread_ && (monitor.process.rings || (own_needs_ & (needs_rings | needs_mappings)) != 0)) [[unlikely]]
        poll_rings_and_mappings();
    if (own_totals_) [[likely]]
        return evaluate_own_sums();
    refresh_sources();
    evaluate_all();
}

long long* EventSet::read(bool with_job) {
    // A timer's signal may arrive in the middle of a reading; it then gets the previous values.
    if (!frozen_ && !busy_ && running_) {
        store(busy_, true);
        refresh();
        if (counts_job_ && with_job) [[unlikely]]
            evaluate_job();
        store(busy_, false);
    }
    return values_;
}

void EventSet::reset() {
    frozen_ = false;
    read();
    for (Counter& counter : counters_.items()) {
        counter.base += std::exchange(counter.count, 0);
        counter.weight_base += std::exchange(counter.weight, 0);
        counter.next_overflow = counter.threshold;
        counter.job_was_whole = counter.job_is_whole;
    }
    removed_files_at_reset_ = removed_files_;
    hold_for_window();
}

// The wait is here, not in `read`, so that what the caller does in between cannot stretch the window.
void EventSet::hold_for_window() {
    uint32_t window_ms = 0;
    for (const Counter& counter : counters_.items())
        window_ms = std::max(window_ms, counter.request.window_ms);
    if (window_ms == 0)
        return;
    const int64_t end_ns = clock_ns(CLOCK_MONOTONIC) + int64_t{window_ms} * 1'000'000;
    const timespec end{end_ns / ns_per_second, end_ns % ns_per_second};
    while (kernel::call(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &end) == -EINTR) {
    }
    read();
    frozen_ = true;
}

} // namespace iogauge::control
