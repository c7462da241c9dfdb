#include "core/base/clock.hpp"

#include "core/base/kernel.hpp"

namespace iogauge {

int64_t clock_ns(clockid_t clock) {
    timespec time{};
    // The vDSO makes the system call itself if the machine's clock source needs that.
    if (quick_clock_gettime && kernel::may_call(SYS_clock_gettime))
        quick_clock_gettime(clock, &time);
    else
        kernel::call(SYS_clock_gettime, clock, &time);
    return time.tv_sec * ns_per_second + time.tv_nsec;
}

ClockPair ClockPair::take() {
    // The attempt that takes the least time is the least likely to have been interrupted.
    ClockPair best;
    Ticks tightest = ~Ticks{0};
    for (int attempt = 0; attempt < 4; ++attempt) {
        const Ticks before = now();
        const int64_t ns = clock_ns(CLOCK_MONOTONIC);
        const Ticks width = now() - before;
        if (width < tightest) {
            tightest = width;
            best = {before + width / 2, ns};
        }
    }
    return best;
}

double measure_ns_per_tick(const ClockPair& origin, int64_t baseline_ns) {
    // The spins are limited because `clock_ns` always returns 0 if a seccomp filter forbids reading the clock.
    ClockPair later = ClockPair::take();
    for (int64_t spins = 0; later.ns - origin.ns < baseline_ns && spins < baseline_ns / 16; ++spins)
        later = ClockPair::take();
    if (later.ticks <= origin.ticks || later.ns <= origin.ns)
        return 0;
    return static_cast<double>(later.ns - origin.ns) / static_cast<double>(later.ticks - origin.ticks);
}

} // namespace iogauge
