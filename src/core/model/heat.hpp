// A thread's bytes over time, in fixed memory. The struct is stored.
#pragma once

#include "core/base/atomic.hpp"
#include "core/model/call.hpp"

#include <algorithm>

namespace iogauge {

// Calls `add(bin, share)` for each bin of `width` that `span` touches. The shares add up to `amount` exactly.
template <class Add>
void spread(uint64_t amount, Interval span, uint64_t width, Add add) {
    uint64_t given = 0;
    uint64_t bin = span.start / width;
    for (; (bin + 1) * width < span.end; ++bin) {
        const double part = static_cast<double>((bin + 1) * width - span.start) / static_cast<double>(span.length());
        const uint64_t due = std::clamp(static_cast<uint64_t>(part * static_cast<double>(amount)), given, amount);
        add(bin, due - given);
        given = due;
    }
    add(bin, amount - given);
}

// Most calls do not write here, which keeps them cheap. The first call that ends after the open bin does, and it adds
// to that bin all that the thread's totals have gained. So a reader gives the open bin whatever the totals hold beyond
// the bins. Times count from the process's start.
struct Heat {
    static constexpr size_t bin_count = 128;
    static constexpr Ticks first_width = arch::ticks_in_about_a_millisecond;

    Ticks width = 0; // 0 while the bins are being changed
    uint64_t open_bin = 0;
    ByDirection<uint64_t> filed{};
    std::array<ByDirection<uint64_t>, bin_count> bins{};

    // `totals` include the call's `bytes`. Returns the end of the bin that is then open.
    Ticks advance(ByDirection<uint64_t> totals, Direction direction, uint64_t bytes, Interval call) {
        Ticks new_width = std::max(width, first_width);
        store(width, 0);
        signal_fence();
        bytes = std::min(bytes, totals[direction] - filed[direction]);
        for (const Direction each : directions)
            bins[open_bin][each] += totals[each] - filed[each] - (each == direction ? bytes : 0);
        filed = totals;
        for (; call.end / new_width >= bin_count; new_width *= 2)
            halve();
        spread(bytes, {std::min(call.start, call.end), call.end}, new_width,
               [&](uint64_t bin, uint64_t share) { bins[bin][direction] += share; });
        open_bin = call.end / new_width;
        store(width, new_width);
        return (open_bin + 1) * new_width;
    }

private:
    void halve() {
        for (size_t bin = 0; bin < bin_count; ++bin)
            for (const Direction each : directions)
                bins[bin][each] = 2 * bin < bin_count ? bins[2 * bin][each] + bins[2 * bin + 1][each] : 0;
    }
};

} // namespace iogauge
