// The control state of one PAPI event set. Shared counters are never zeroed: a set keeps the values at its start.
#pragma once

#include "library/control/event_name.hpp"
#include "library/control/other_process.hpp"
#include "library/control/selection.hpp"
#include "library/runtime/monitor.hpp"

namespace iogauge::control {

// Turns a count, or a duration in ticks, into an event's unit. With a fixed-point factor, counts stay exact.
class Scale {
public:
    Scale() = default;
    Scale(Unit unit, double ns_per_tick) {
        const double factor = unit < Unit::usec ? 1 : unit == Unit::usec ? ns_per_tick / 1000 : ns_per_tick;
        factor_ = static_cast<uint64_t>(factor * (uint64_t{1} << fraction_bits));
    }

    IOGAUGE_INLINE long long operator()(uint64_t count) const {
        return static_cast<long long>(__uint128_t{count} * factor_ >> fraction_bits);
    }

private:
    static constexpr int fraction_bits = 48;
    uint64_t factor_ = 0;
};

class EventSet {
public:
    static constexpr long long not_measured = -1;

    EventSet() = default;
    ~EventSet();
    EventSet(const EventSet&) = delete;
    EventSet& operator=(const EventSet&) = delete;

    iogauge_status put(int position, const EventRequest& request);
    void remove(int position);
    iogauge_status attach(int tid);
    void arm(int position, int64_t threshold, iogauge_overflow_handler handler, void* context);

    iogauge_status start();
    // The whole job's events are slow to read, so the set's own readings after a call or around a fork leave them out.
    long long* read(bool with_job = true);
    void reset();
    void stop();

    [[nodiscard]] const char* problem() const { return problem_; }
    [[nodiscard]] bool is_in_handler() const { return in_handler_; }

    // So that a forked child goes on from its parent's values.
    static void read_sets_of_this_thread();
    // So that its overflow handlers run from its first call on, and its own forks find the sets.
    static void watch_again_in_child();

private:
    // The events that read the same records.
    struct Group {
        Group(const EventRequest& request, OtherProcess* other)
            : selection(request.glob, request.dataset_glob), other(other), whole_process(request.whole_process),
              whole_job(request.whole_job) {}
        Selection selection;
        OtherProcess* other; // null for the calling process
        bool whole_process;
        bool whole_job; // If so, the selection is valid only while `add_to_job` runs.
        uint32_t members = 0;
        Timebase timebase;
        const recording::ThreadRecord* attached_thread = nullptr;
        bool has_state_events = false;
        bool thread_is_lost = false;
        Group* next = nullptr;
    };
    struct Source {
        Source(int id, int tid) : id(id), tid(tid), process(id, tid) {}
        int id;
        int tid;
        OtherProcess process;
        Source* next = nullptr;
    };
    struct Counter {
        const Event* event; // null at a free position
        Formula formula;
        Scale scale;
        Group* group;
        uint64_t base;
        uint64_t weight_base;
        uint64_t count; // since the start, as of the last reading
        uint64_t weight;
        int64_t threshold;
        int64_t next_overflow;
        EventRequest request;
        bool job_is_whole;  // at the last reading
        bool job_was_whole; // at the reading that gave `base`

        [[nodiscard]] bool counts_job() const { return event && request.whole_job; }
    };

    bool prepare_rings_and_mappings(uint16_t needs);
    iogauge_status join_group(Counter& counter);
    void leave_group(Counter& counter);
    void release_unused_sources();
    OtherProcess* other_process_for(const EventRequest& request);
    void bind(Group& group);
    void carry_over(const OtherProcess* from);
    bool move_to_child();
    void poll_rings_and_mappings() const;
    void refresh();
    void refresh_sources();
    [[nodiscard]] const Totals* find_own_totals() const;
    void evaluate_own_sums();
    void evaluate_all();
    static long long evaluate(Counter& counter);
    bool can_count_job(const EventRequest& request);
    void add_to_job(recording::Store& store);
    void evaluate_job();
    void hold_for_window();
    void count_as_user(int change) const;
    void watch(runtime::Thread& thread);
    void stop_watching();
    void check_thresholds(const void* caller);
    static void after_call(runtime::Thread& thread, const void* caller);

    MappedVector<Counter> counters_;
    Group* groups_ = nullptr;
    Source* sources_ = nullptr;
    runtime::Thread* thread_ = nullptr;
    const Totals* own_totals_ = nullptr; // null unless they are all that the set reads
    uint32_t generation_ = 0;
    bool running_ = false;
    bool frozen_ = false;
    bool busy_ = false;
    bool in_handler_ = false;
    bool watches_calls_ = false;
    bool counts_job_ = false;
    uint64_t removed_files_ = 0; // from the job's directory, as of the last reading
    uint64_t removed_files_at_reset_ = 0;
    uint16_t own_needs_ = 0;
    int attached_tid_ = 0;
    iogauge_overflow_handler handler_ = nullptr;
    void* handler_context_ = nullptr;
    EventSet* next_running_ = nullptr;
    long long values_[IOGAUGE_MAX_EVENTS_IN_SET] = {};
    Problem problem_ = {};
};

// The rate of this process's clock. It is measured once, so that times never step back.
double own_ns_per_tick();
void begin_measuring_clock();

} // namespace iogauge::control
