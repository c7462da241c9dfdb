#include "library/runtime/thread_devices.hpp"

#include "library/runtime/process.hpp"

namespace iogauge::runtime {
namespace {

using recording::Kind;

constexpr Ticks never = ~Ticks{0};

template <class Record>
Record* append(const Thread& thread, Kind kind, DeviceKey key, IoOperation operation) {
    auto* record = thread.process->store.append<Record>(kind, thread.index, key);
    if (record)
        record->operation = static_cast<uint64_t>(operation) + 1;
    signal_fence();
    return record;
}

Traffic traffic_of(const DeviceUse& use) {
    Traffic sum;
    for (const IoOperation operation : io_operations)
        if (const DeviceCalls* calls = use.records[operation].calls)
            add_sums(sum, Traffic::of(operation, calls->calls, calls->bytes));
    return sum;
}

} // namespace

void ThreadDevices::begin(Thread& thread, bool is_kept) {
    thread_ = &thread;
    is_kept_ = is_kept;
}

// If a signal handler gets in between, a device has two uses or two records, which readers merge like any others.
IOGAUGE_INLINE DeviceUse* ThreadDevices::use_for(DeviceKey key, IoOperation operation, Ticks moment) {
    DeviceUse* use = load(uses_);
    while (IOGAUGE_LIKELY(use) && IOGAUGE_UNLIKELY(use->key != key))
        use = use->next;
    if (IOGAUGE_UNLIKELY(!use)) {
        if (!(use = thread_->process->make<DeviceUse>()))
            return nullptr;
        use->key = key;
        use->heat_due = thread_->process->options.level >= Level::time ? 0 : never;
        push_front(uses_, use, &DeviceUse::next);
    }
    DeviceCalls*& calls = use->records[operation].calls;
    if (IOGAUGE_UNLIKELY(!calls)) {
        auto* record = append<DeviceCalls>(*thread_, Kind::device_calls, key, operation);
        if (!record)
            return nullptr;
        record->first_end = moment;
        calls = record;
    }
    return use;
}

IOGAUGE_INLINE void ThreadDevices::add_latency(DeviceUse& use, IoOperation operation, Interval time) {
    auto& [calls, latencies] = use.records[operation];
    const size_t bucket = latency_bucket(time.length());
    add_time(*calls, time.length());
    if (IOGAUGE_UNLIKELY(!latencies) && calls->calls > calls->first_latencies.size()) {
        // The quick path relies on having a histogram, so calls that are not timed get one that nobody reads.
        Process& process = *thread_->process;
        if (auto* histogram = process.options.level >= Level::time
                                  ? append<DeviceLatencies>(*thread_, Kind::device_latencies, use.key, operation)
                                  : process.make<DeviceLatencies>())
            latencies = histogram;
    }
    if (time.end == 0)
        return;
    if (IOGAUGE_LIKELY(latencies))
        bump(latencies->calls[bucket]);
    else if (auto* free = std::ranges::find(calls->first_latencies, 0); free != calls->first_latencies.end())
        *free = static_cast<uint8_t>(bucket + 1);
}

void ThreadDevices::note_recent(const DeviceUse& use, Direction direction) {
    Recent& recent = recent_[direction][place_of(use.key)];
    // A signal handler must find the entry either whole or unusable.
    recent.heat_due = 0;
    signal_fence();
    recent.key = use.key;
    recent.records = use.records[operation_of(direction)];
    signal_fence();
    // Such a handler may also have put another device here meanwhile.
    if (recent.key == use.key && recent.records.latencies)
        recent.heat_due = use.heat_due;
}

void ThreadDevices::count(DeviceKey key, IoOperation operation, int64_t result, Interval time) {
    if (!is_kept_)
        return;
    // A stream's seek comes without a time.
    const bool needs_moment = IOGAUGE_UNLIKELY(time.end == 0) && thread_->process->options.level >= Level::time;
    const Ticks moment = needs_moment ? now() : 0;
    const Interval moments = needs_moment ? Interval{moment, moment} : time;
    DeviceUse* use = use_for(key, operation, moments.end);
    if (!use)
        return;
    add_call(*use->records[operation].calls, operation, result);
    add_latency(*use, operation, time);
    // The timeline shows neither waits nor syncs.
    if (IOGAUGE_UNLIKELY(moments.end >= use->heat_due) && (is_transfer(operation) || is_metadata(operation)))
        advance_heat(*use, Traffic::of(operation, 1, std::max<int64_t>(result, 0)), moments);
    if (IOGAUGE_UNLIKELY(is_transfer(operation)))
        note_recent(*use, operation == IoOperation::read ? reading : writing);
}

void ThreadDevices::count_time(DeviceKey key, IoOperation operation, Interval time) {
    if (DeviceUse* use = is_kept_ ? use_for(key, operation, time.end) : nullptr)
        add_latency(*use, operation, time);
}

bool ThreadDevices::add_heat(DeviceUse& use, size_t bins) {
    void* record = thread_->process->store.append(Kind::device_heat, sizeof(Heat) + bins * sizeof(Traffic),
                                                  thread_->index, use.key);
    if (record) {
        use.heat = static_cast<Heat*>(record);
        use.heat_bins = bins;
    }
    return record != nullptr;
}

IOGAUGE_COLD void ThreadDevices::advance_heat(DeviceUse& use, Traffic call, Interval time) {
    const bool is_first = use.heat_due == 0;
    use.heat_due = never; // This keeps signal handlers out, and stays if the map cannot be stored.
    signal_fence();
    const Ticks origin = thread_->process->store.header().start_ticks;
    time = {Interval{origin, time.start}.length(), Interval{origin, time.end}.length()};
    if (is_first)
        use.first_end = time.end;
    // While all calls lie in one bin, the first one's end tells a reader which that is.
    if (is_first && time.length() < Heat::first_width) {
        use.heat_due = origin + (time.end / Heat::first_width + 1) * Heat::first_width;
        return;
    }
    const size_t bins = time.end / Heat::first_width < Heat::most_bins ? Heat::few_bins : Heat::most_bins;
    if (!use.heat) {
        if (!add_heat(use, bins))
            return;
        use.heat->advance(bins, {}, {use.first_end, use.first_end});
    }
    Traffic gained = traffic_of(use);
    take_sums(gained, std::exchange(use.filed, gained));
    call = take_sums(gained, call);
    add_sums(use.heat->bins()[use.heat->open_bin], gained);
    if (bins > use.heat_bins)
        add_heat(use, bins);
    const Ticks bin_end = use.heat->advance(use.heat_bins, call, time);
    signal_fence();
    use.heat_due = origin + bin_end;
}

} // namespace iogauge::runtime
