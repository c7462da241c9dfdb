// A thread's open timer states, and its records of them.
#pragma once

#include "core/base/handle_map.hpp"
#include "core/base/mapped_vector.hpp"
#include "core/model/regions.hpp"
#include "core/model/states.hpp"
#include "library/runtime/monitor.hpp"

namespace iogauge::recording {
struct JobSpan;
}

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// One slot's state or event. Slots number theirs apart, and readers merge by name.
struct Region {
    const char* name = nullptr; // in the recording
    RegionTotals* totals = nullptr;
    uint32_t number = 0;
    bool counts_job = false;
    Region* same_hash = nullptr;
};

struct ThreadRegions {
    static constexpr size_t longest_name = 1000;
    static constexpr size_t most_regions = 65'536;
    static constexpr size_t deepest = 65'536;

    // Runs `use` on the slot of the calling thread, unless its states cannot be kept just now.
    template <class Use>
    IOGAUGE_INLINE static void with(Thread& thread, Use use) {
        if (ThreadRegions* slot = acquire(thread, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)))) {
            use(*slot);
            signal_fence();
            slot->user_ = 0;
        }
    }

    // Lets states end with their thread. Called once, by a constructor.
    static void watch_thread_ends();

    // Both are null if there is no room for another. A name keeps the kind that it first had.
    Region* state(const char* name, MpiKind kind);
    Region* construct(Construct construct);
    // A state that counts all of the recording's processes on this node. It is apart from a thread's of the same name.
    Region* job_state(const char* name);

    void enter(Region* region, bool traced);
    // Ends the states inside it too.
    void exit(const char* name);
    void exit(Region* region);
    void mark(Region* region, bool traced, std::optional<int64_t> value = {});
    void send(int receiver, int tag, uint64_t bytes);
    // It was posted when `state` was entered, if that is the innermost, and otherwise now.
    void receive(const char* state, int sender, int tag, uint64_t bytes);

    // For a thread that learns late of a state's end. Whoever knows the time stores it in `*end`.
    void expect_end_in(Ticks* end);

    // For the team that this thread works in; see intercept/openmp/tool.cpp.
    ThreadRegions* next_worker = nullptr;
    Ticks* expected_end = nullptr;

private:
    struct Frame {
        Region* region;
        Ticks entered;
        bool traced;
        recording::JobSpan* span;
    };

    static ThreadRegions* acquire(Thread& thread, uintptr_t frame);
    static ThreadRegions* adopt(Thread& thread);
    Region* find(const char* name, uint64_t hash);
    Region* find_or_add(const char* name, MpiKind kind, bool counts_job);
    Region* add(std::string_view name, MpiKind kind, Construct construct, bool counts_job = false);
    recording::JobSpan* new_span(const Region& region);
    [[nodiscard]] Region* innermost_if_named(const char* name) const;
    Ticks read_clock();
    [[nodiscard]] Activity reading_at(Ticks time) const;
    void pop(Ticks time);
    void cut_short(const Region* down_to, Ticks time);
    void abandon_states(Ticks time);
    void note(recording::Note note) const { thread_->process->store.note(note); }

    Thread* thread_ = nullptr;
    uintptr_t user_ = 0; // the stack frame of the call that is changing this
    bool timed_ = false;
    Ticks latest_ = 0;
    MappedVector<Frame> frames_;
    size_t depth_ = 0;
    size_t too_deep_ = 0; // open states that have no frame
    size_t unknown_ = 0;  // open states that have no record, or that the parent entered before a fork
    size_t region_count_ = 0;
    Region* constructs_[static_cast<size_t>(Construct::single) + 1] = {};
    Region* recent_[64] = {}; // by the address of the name, whose text may have changed since
    HandleMap<Region*> by_hash_;
};

} // namespace iogauge::runtime
#pragma GCC visibility pop
