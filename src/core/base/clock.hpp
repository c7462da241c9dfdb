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

// Asks the kernel, not libc, whose clock a preloaded library such as faketime's can replace. 0 if it may not ask.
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

// The rate since `origin`, or 0 if the clock cannot be read. Spins until `baseline_ns` have passed since then; the
// error is about 20 ns over that.
double measure_ns_per_tick(const ClockPair& origin, int64_t baseline_ns);

} // namespace iogauge
