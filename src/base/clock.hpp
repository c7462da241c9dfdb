#pragma once

#include "base/arch.hpp"

#include <ctime>

namespace iogauge {

// A reading of the cycle counter, or a difference of two. As a moment, 0 means "never" or "not timed".
using Ticks = uint64_t;

inline constexpr int64_t ns_per_second = 1'000'000'000;

IOGAUGE_INLINE Ticks now() {
    return arch::cycle_counter();
}

int64_t clock_ns(clockid_t clock);

// One moment on both clocks. Two of them give the cycle counter's rate.
struct ClockPair {
    Ticks ticks = 0;
    int64_t ns = 0;

    static ClockPair take();
};

// The rate since `origin`. Spins until `baseline_ns` have passed since then; the error is about 20 ns over that.
double measure_ns_per_tick(const ClockPair& origin, int64_t baseline_ns);

} // namespace iogauge
