#pragma once

#include "core/model/call.hpp"

#include <algorithm>

namespace iogauge {

// Turns one process's ticks into nanoseconds.
struct Timebase {
    double ns_per_tick = 1;
    Ticks origin = 0;
    uint64_t origin_ns = 0; // what `origin` is to become

    [[nodiscard]] uint64_t duration(Ticks ticks) const {
        constexpr double longest = 0x1p62; // keeps a damaged value convertible
        return static_cast<uint64_t>(std::min(static_cast<double>(ticks) * ns_per_tick, longest));
    }

    // 0 means "never", and stays 0. Every real moment comes out above it.
    [[nodiscard]] uint64_t moment(Ticks ticks) const {
        return ticks == 0 ? 0 : std::max<uint64_t>(1, origin_ns + duration(Interval{origin, ticks}.length()));
    }

    [[nodiscard]] Interval moments(Interval span) const { return {moment(span.start), moment(span.end)}; }
};

} // namespace iogauge
