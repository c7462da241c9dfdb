#include "library/runtime/regions.hpp"

#include "core/base/hash.hpp"
#include "core/base/signal_action.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/job.hpp"
#include "library/runtime/mpi.hpp"
#include "library/runtime/trace.hpp"

#include <cstring>
#include <pthread.h>

namespace iogauge::runtime {
namespace {

using recording::EventKind;
using recording::Kind;

constexpr char construct_names[][16] = {"",         "omp parallel",   "omp barrier", "omp critical",
                                        "omp loop", "omp loop chunk", "omp section", "omp single"};

// Differs from `Thread::regions` in a thread that has taken over a slot, and after a fork.
constinit thread_local ThreadRegions* own_slot __attribute__((tls_model("initial-exec"))) = nullptr;
constinit std::optional<pthread_key_t> thread_end_key;
constinit decltype(&pthread_setspecific) set_key = nullptr;
constinit uint32_t regions_numbered = 0;
constinit Arena region_arena;

uint64_t hash_of(const char* name) {
    uint64_t hash = 0xcbf2'9ce4'8422'2325; // FNV-1a
    for (size_t index = 0; index < ThreadRegions::longest_name && name[index] != '\0'; ++index)
        hash = (hash ^ static_cast<uint8_t>(name[index])) * 0x100'0000'01b3;
    return hash;
}

bool is_named(const Region& region, const char* name) {
    return std::strncmp(region.name, name, ThreadRegions::longest_name) == 0;
}

// The trace's reader takes a region's family from its name record.
constexpr auto family = static_cast<uint32_t>(StateFamily::region);

} // namespace

void ThreadRegions::watch_thread_ends() {
    const auto at_end = [](void*) {
        // In a forked child, the slot may still be the parent's.
        Thread* thread = own_slot ? find_thread(nullptr) : nullptr;
        if (thread && (thread->owner ? thread->owner : thread)->regions == own_slot)
            with(*thread, [](ThreadRegions& slot) { slot.abandon_states(slot.read_clock()); });
        own_slot = nullptr;
    };
    constexpr pthread_key_t without_allocation = 32;
    pthread_key_t key = 0;
    // Before glibc 2.34 it is in libpthread, without which no thread ends.
    auto* create_key = IOGAUGE_LIBC(pthread_key_create);
    if (create_key && (set_key = IOGAUGE_LIBC(pthread_setspecific)) && create_key(&key, at_end) == 0 &&
        key < without_allocation)
        thread_end_key = key;
}

ThreadRegions* ThreadRegions::acquire(Thread& caller, uintptr_t frame) {
    Thread& thread = caller.owner ? *caller.owner : caller; // inside an MPI call
    ThreadRegions* slot = thread.regions && thread.regions == own_slot ? own_slot : adopt(thread);
    // A call that is no deeper on the stack shows that a jump has abandoned the last one.
    if (!slot || (slot->user_ != 0 && (frame < slot->user_ || may_be_on_signal_stack()))) [[unlikely]] {
        thread.process->store.note(recording::regions_incomplete);
        return nullptr;
    }
    slot->user_ = frame;
    signal_fence();
    return slot;
}

IOGAUGE_COLD ThreadRegions* ThreadRegions::adopt(Thread& thread) {
    if (!thread.record) // its counters do not stay with it
        return nullptr;
    const kernel::SignalsBlocked until_done;
    if (!thread.regions && !(thread.regions = thread.process->make<ThreadRegions>()))
        return nullptr;
    ThreadRegions* slot = thread.regions;
    if (slot == own_slot) // a signal handler came first
        return slot;
    slot->thread_ = &thread;
    slot->timed_ = thread.process->options.level >= Level::time;
    slot->user_ = 0;
    slot->abandon_states(slot->latest_);
    if (const ThreadRegions* parents = own_slot)
        slot->unknown_ = parents->depth_ + parents->too_deep_ + parents->unknown_;
    if (thread_end_key)
        set_key(*thread_end_key, slot);
    return own_slot = slot;
}

Region* ThreadRegions::find(const char* name, uint64_t hash) {
    Region* const* first = by_hash_.find(hash);
    Region* region = first ? *first : nullptr;
    while (region && !is_named(*region, name))
        region = region->same_hash;
    return region;
}

IOGAUGE_COLD Region* ThreadRegions::add(std::string_view name, MpiKind kind, Construct construct, bool counts_job) {
    recording::Store& recording = thread_->process->store;
    const uint32_t number = fetch_add(regions_numbered, 1) + 1;
    void* stored = number < recording::most_files
                       ? recording.append(Kind::region_name, sizeof(recording::RegionName) + name.size() + 1,
                                          thread_->index, number)
                       : nullptr;
    if (!stored)
        return nullptr;
    auto* text = reinterpret_cast<char*>(new (stored) recording::RegionName{kind, construct, counts_job, {}} + 1);
    std::copy(name.begin(), name.end(), text);
    auto* totals = recording.append<RegionTotals>(Kind::region_totals, thread_->index, number);
    Region* region = totals ? thread_->process->make<Region>() : nullptr;
    if (region)
        *region = {text, totals, number, counts_job};
    return region;
}

Region* ThreadRegions::state(const char* name, MpiKind kind) {
    Region*& recent = recent_[hash_index(reinterpret_cast<uintptr_t>(name), 6)];
    if (recent && is_named(*recent, name)) [[likely]]
        return recent;
    return recent = find_or_add(name, kind, false);
}

Region* ThreadRegions::job_state(const char* name) {
    return find_or_add(name, MpiKind::other, true);
}

Region* ThreadRegions::find_or_add(const char* name, MpiKind kind, bool counts_job) {
    const uint64_t hash = hash_of(name) + (counts_job ? 1 : 0);
    if (Region* known = find(name, hash))
        return known;
    Region** first = region_count_ < most_regions ? by_hash_.find_or_add(hash, region_arena) : nullptr;
    Region* added = first ? add({name, strnlen(name, longest_name)}, kind, Construct::none, counts_job) : nullptr;
    region_count_ = added ? region_count_ + 1 : most_regions; // a full recording is not asked again
    if (!added)
        return nullptr;
    added->same_hash = *first;
    return *first = added;
}

Region* ThreadRegions::construct(Construct construct) {
    const auto index = static_cast<size_t>(construct);
    if (!constructs_[index]) [[unlikely]]
        constructs_[index] = add(construct_names[index], MpiKind::other, construct);
    return constructs_[index];
}

Region* ThreadRegions::innermost_if_named(const char* name) const {
    return depth_ != 0 && is_named(*frames_[depth_ - 1].region, name) ? frames_[depth_ - 1].region : nullptr;
}

// Never falls, so that no difference wraps.
IOGAUGE_INLINE Ticks ThreadRegions::read_clock() {
    const Ticks end = expected_end ? load(*expected_end) : 0;
    return latest_ = timed_ ? std::max(latest_, end != 0 ? end : now()) : 0;
}

IOGAUGE_INLINE Activity ThreadRegions::reading_at(Ticks time) const {
    return Activity::of(time, *thread_->totals, !monitor.stdio_unhooked,
                        thread_->mpi ? thread_->mpi->all_calls() : MpiCalls{});
}

void ThreadRegions::expect_end_in(Ticks* end) {
    if (expected_end)
        store(*expected_end, 0);
    expected_end = end;
}

IOGAUGE_COLD recording::JobSpan* ThreadRegions::new_span(const Region& region) {
    auto* span = thread_->process->store.append<recording::JobSpan>(Kind::job_span, thread_->index, region.number);
    if (span)
        begin_span(*span);
    return span;
}

void ThreadRegions::enter(Region* region, bool traced) {
    if (region)
        bump(region->totals->entries);
    const bool has_room = too_deep_ == 0 && depth_ < deepest && frames_.grow_to(depth_ + 1);
    if (!region || !has_room) [[unlikely]] {
        ++(has_room ? unknown_ : too_deep_);
        return note(recording::regions_incomplete);
    }
    recording::JobSpan* span = region->counts_job ? new_span(*region) : nullptr;
    const Ticks time = read_clock();
    RegionTotals& totals = *region->totals;
    store(totals.latest, time);
    if (depth_ != 0)
        frames_[depth_ - 1].region->totals->self.stop(time);
    if (totals.depth == 0)
        totals.opened = totals.closed - reading_at(time);
    store(totals.depth, totals.depth + 1);
    totals.self.start(time);
    traced = traced && thread_->keeps_trace;
    frames_[depth_] = {region, time, traced, span};
    store(depth_, depth_ + 1);
    if (traced)
        append_event(*thread_, EventKind::enter, family, region->number, time);
}

void ThreadRegions::pop(Ticks time) {
    const Frame frame = frames_[depth_ - 1];
    store(depth_, depth_ - 1);
    RegionTotals& totals = *frame.region->totals;
    store(totals.latest, time);
    totals.self.stop(time);
    if (totals.depth == 1)
        totals.closed = totals.opened + reading_at(time);
    store(totals.depth, totals.depth - 1);
    if (depth_ != 0)
        frames_[depth_ - 1].region->totals->self.start(time);
    if (frame.traced)
        append_event(*thread_, EventKind::leave, family, frame.region->number, time);
    // A thread that takes over the slot finds these states long after they ended, when a reading would be too high.
    if (frame.span && own_slot == this) [[unlikely]]
        end_span(*frame.span);
}

void ThreadRegions::cut_short(const Region* down_to, Ticks time) {
    while (depth_ != 0 && frames_[depth_ - 1].region != down_to) {
        bump(frames_[depth_ - 1].region->totals->cut_short);
        pop(time);
    }
}

void ThreadRegions::abandon_states(Ticks time) {
    cut_short(nullptr, time);
    too_deep_ = unknown_ = 0;
    expect_end_in(nullptr);
}

void ThreadRegions::exit(const char* name) {
    Region* innermost = innermost_if_named(name);
    exit(innermost ? innermost : find(name, hash_of(name)));
}

void ThreadRegions::exit(Region* region) {
    if (too_deep_ != 0) [[unlikely]] {
        --too_deep_;
        return;
    }
    if (!region || region->totals->depth == 0 || depth_ == 0) [[unlikely]] {
        if (unknown_ == 0)
            return note(recording::regions_misnested);
        --unknown_;
        return;
    }
    const Ticks time = read_clock();
    if (frames_[depth_ - 1].region != region) [[unlikely]] {
        note(recording::regions_misnested);
        cut_short(region, time);
    }
    if (depth_ != 0)
        pop(time);
}

void ThreadRegions::mark(Region* region, bool traced, std::optional<int64_t> value) {
    if (!region)
        return note(recording::regions_incomplete);
    bump(region->totals->moments);
    if (!traced || !thread_->keeps_trace)
        return;
    const Ticks time = region->totals->latest = read_clock();
    if (value)
        append_event(*thread_, EventKind::mark, family, region->number, time, *value);
    else
        append_event(*thread_, EventKind::mark, family, region->number, time);
}

void ThreadRegions::send(int receiver, int tag, uint64_t bytes) {
    if (thread_->keeps_trace && receiver >= 0)
        append_event(*thread_, EventKind::send, 0, recording::programs_own_communicator, read_clock(),
                     recording::peer_and_tag(receiver, tag), bytes);
}

void ThreadRegions::receive(const char* state, int sender, int tag, uint64_t bytes) {
    if (!thread_->keeps_trace || sender < 0)
        return;
    const Ticks time = read_clock();
    const Ticks posted = state && too_deep_ == 0 && innermost_if_named(state) ? frames_[depth_ - 1].entered : time;
    append_event(*thread_, EventKind::receive, 0, recording::programs_own_communicator, time,
                 recording::peer_and_tag(sender, tag), bytes, posted);
}

} // namespace iogauge::runtime
