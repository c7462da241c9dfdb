// A thread's calls on one device over time, in fixed memory. The structs are stored.
#pragma once

#include "core/base/atomic.hpp"
#include "core/model/totals.hpp"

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

// What calls did in some span of time.
struct Traffic {
    ByDirection<uint64_t> bytes{};
    ByDirection<uint64_t> calls{};
    uint64_t metadata_calls = 0;

    static Traffic of(IoOperation operation, uint64_t calls, uint64_t bytes) {
        Traffic traffic{.metadata_calls = is_metadata(operation) ? calls : 0};
        if (is_transfer(operation)) {
            traffic.bytes[static_cast<size_t>(operation)] = bytes;
            traffic.calls[static_cast<size_t>(operation)] = calls;
        }
        return traffic;
    }
};

// Most calls do not write here, which keeps them cheap. The first call that ends after the open bin does, and it adds
// to that bin all that the thread's counters have gained. So a reader gives the open bin whatever the counters hold
// beyond the bins. Times count from the process's start.
struct Heat {
    static constexpr Ticks first_width = arch::ticks_in_about_a_millisecond;
    // Most processes are short, so a small record serves until the large one would have to widen its bins.
    static constexpr size_t few_bins = 16;
    static constexpr size_t most_bins = 128;

    Ticks width; // 0 while the bins are being changed
    uint64_t open_bin;
    // The bins follow, to the end of the record.

    [[nodiscard]] Traffic* bins() { return reinterpret_cast<Traffic*>(this + 1); }

    // Adds a call, whose bytes are spread over its length. Returns the end of the bin that is then open.
    Ticks advance(size_t bin_count, Traffic traffic, Interval call) {
        Ticks new_width = std::max(width, first_width);
        store(width, 0);
        signal_fence();
        for (; call.end / new_width >= bin_count; new_width *= 2)
            halve(bin_count);
        for (const Direction direction : directions)
            if (const uint64_t bytes = std::exchange(traffic.bytes[direction], 0))
                spread(bytes, {std::min(call.start, call.end), call.end}, new_width,
                       [&](uint64_t bin, uint64_t share) { bins()[bin].bytes[direction] += share; });
        open_bin = call.end / new_width;
        add_sums(bins()[open_bin], traffic);
        store(width, new_width);
        return (open_bin + 1) * new_width;
    }

private:
    void halve(size_t bin_count) {
        for (size_t bin = 1; bin < bin_count; ++bin)
            add_sums(bins()[bin / 2], std::exchange(bins()[bin], {}));
    }
};

} // namespace iogauge
