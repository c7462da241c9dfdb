// One thread's calls by device and operation: their counts, their latencies, and when they were made.
#pragma once

#include "core/model/heat.hpp"
#include "core/model/operations.hpp"

namespace iogauge::runtime {

class Thread;

// Each record is appended when it is first needed.
struct alignas(arch::cache_line) DeviceUse {
    struct Records {
        DeviceCalls* calls = nullptr;
        DeviceLatencies* latencies = nullptr;
    };

    DeviceKey key = 0;
    Ticks heat_due = 0; // A call that ends before this moment leaves the heat map alone.
    ByOperation<Records> records;
    DeviceUse* next = nullptr;
    Heat* heat = nullptr;
    size_t heat_bins = 0;
    Ticks first_end = 0; // since the process's start
    Traffic filed;       // what the heat map holds
};

class ThreadDevices {
public:
    void begin(Thread& thread, bool is_kept);
    [[nodiscard]] bool is_kept() const { return is_kept_; }

    IOGAUGE_INLINE void count(DeviceKey key, IoOperation operation, int64_t result, Interval time) {
        if (IOGAUGE_UNLIKELY(!is_kept_))
            return;
        DeviceUse* use = recent_[place_of(key)];
        if (IOGAUGE_UNLIKELY(!use) || IOGAUGE_UNLIKELY(use->key != key) ||
            IOGAUGE_UNLIKELY(!use->records[operation].latencies) || IOGAUGE_UNLIKELY(is_due(*use, operation, time)))
            return count_slowly(key, operation, result, time);
        const auto [calls, latencies] = use->records[operation];
        add_call(*calls, operation, result);
        add_time(*calls, time.length());
        bump(latencies->calls[latency_bucket(time.length())]);
    }

    // For the system call beneath a call that is counted without a time.
    void count_time(DeviceKey key, IoOperation operation, Interval time);

private:
    static constexpr size_t recent_devices = 8;

    // The kinds without a device differ only in the key's high bits.
    IOGAUGE_INLINE static size_t place_of(DeviceKey key) { return (key + (key >> device_bits)) % recent_devices; }

    // A stream's seek has no time, and only the slow path asks the clock for its moment.
    IOGAUGE_INLINE static bool is_due(const DeviceUse& use, IoOperation operation, Interval time) {
        if (is_transfer(operation))
            return time.end >= use.heat_due;
        return is_metadata(operation) && time.end - 1 >= use.heat_due - 1;
    }

    IOGAUGE_INLINE static void add_call(DeviceCalls& calls, IoOperation operation, int64_t result) {
        bump(calls.calls);
        if (result < 0)
            bump(calls.errors);
        else if (is_transfer(operation))
            bump(calls.bytes, result);
    }

    IOGAUGE_INLINE static void add_time(DeviceCalls& calls, Ticks time) {
        bump(calls.time, time);
        calls.longest = std::max(calls.longest, time);
    }

    void count_slowly(DeviceKey key, IoOperation operation, int64_t result, Interval time);
    DeviceUse* use_for(DeviceKey key, IoOperation operation, Ticks moment);
    void add_latency(DeviceUse& use, IoOperation operation, Interval time);
    void advance_heat(DeviceUse& use, Traffic call, Interval time);
    bool add_heat(DeviceUse& use, size_t bins);

    bool is_kept_ = false;
    DeviceUse* recent_[recent_devices] = {};
    DeviceUse* uses_ = nullptr;
    Thread* thread_ = nullptr;
};

} // namespace iogauge::runtime
