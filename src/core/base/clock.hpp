#pragma once

#include "core/base/arch.hpp"

#include <ctime>

namespace iogauge {

// A reading of the cycle counter, or a difference of two. As a moment, 0 means "never" or "not timed".
using Ticks = uint64_t;

inline constexpr int64_t ns_per_second = 1'000'000'000;

IOGAUGE_INLINE Ticks now() {
    return arch::cycle_counter();
}

// Asks the kernel directly, because a preloaded library such as faketime can replace libc's clock. Returns 0 if a
// seccomp filter forbids the call.
int64_t clock_ns(clockid_t clock);
// The vDSO's function, once the library has found it.
using ClockGettime = int(clockid_t, timespec*);
inline constinit ClockGettime* quick_clock_gettime = nullptr;

// One moment on both clocks. Two of them give the cycle counter's rate.
struct ClockPair {
    Ticks ticks = 0;
    int64_t ns = 0;

    static ClockPair take();
};

// Returns the nanoseconds per tick since `origin`, or 0 if the clock cannot be read. It spins until `baseline_ns` have
// passed since `origin`, and measures that interval to about 20 ns.
double measure_ns_per_tick(const ClockPair& origin, int64_t baseline_ns);

} // namespace iogauge
