// One thread's calls by device and operation: their counts, their latencies, and when they were made.
#pragma once

#include "core/model/heat.hpp"
#include "core/model/operations.hpp"

namespace iogauge::runtime {

class Thread;

// Each record is appended when it is first needed.
struct DeviceUse {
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

    void count(DeviceKey key, IoOperation operation, int64_t result, Interval time);

    // The same, but inline as long as the thread keeps to a device and to a bin of its heat map.
    IOGAUGE_INLINE void count(DeviceKey key, Direction direction, int64_t result, Interval time) {
        const Recent& recent = recent_[direction][place_of(key)];
        if (IOGAUGE_LIKELY(recent.key == key) && IOGAUGE_LIKELY(time.end < recent.heat_due)) {
            const auto [calls, latencies] = recent.records;
            add_call(*calls, operation_of(direction), result);
            const Ticks length = time.length();
            add_time(*calls, length);
            bump(latencies->calls[latency_bucket(length)]);
        } else if (is_kept_) {
            count(key, operation_of(direction), result, time);
        }
    }

    // For the system call beneath a call that is counted without a time.
    void count_time(DeviceKey key, IoOperation operation, Interval time);

private:
    // A copy of what a transfer needs from a DeviceUse. All zeroes fits no call.
    struct Recent {
        DeviceKey key = 0;
        Ticks heat_due = 0;
        DeviceUse::Records records;
    };
    static constexpr size_t recent_devices = 8;

    // The kinds without a device differ only in the key's high bits.
    IOGAUGE_INLINE static size_t place_of(DeviceKey key) { return (key + (key >> device_bits)) % recent_devices; }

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

    void note_recent(const DeviceUse& use, Direction direction);
    DeviceUse* use_for(DeviceKey key, IoOperation operation, Ticks moment);
    void add_latency(DeviceUse& use, IoOperation operation, Interval time);
    void advance_heat(DeviceUse& use, Traffic call, Interval time);
    bool add_heat(DeviceUse& use, size_t bins);

    bool is_kept_ = false;
    ByDirection<std::array<Recent, recent_devices>> recent_{};
    DeviceUse* uses_ = nullptr;
    Thread* thread_ = nullptr;
};

} // namespace iogauge::runtime
