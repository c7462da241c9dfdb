// Which parts of a file one thread has read, in fixed memory. The struct is stored: append fields, never insert.
#pragma once

#include "core/base/arch.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace iogauge {

struct ByteRange {
    uint64_t start = 0;
    uint64_t end = 0; // one past the last byte; 0 in a free entry

    // Returns 0 if the two touch or overlap.
    [[nodiscard]] uint64_t gap_to(ByteRange other) const {
        const uint64_t later_start = std::max(start, other.start);
        return later_start - std::min({end, other.end, later_start});
    }
    void take_in(ByteRange other) { *this = {std::min(start, other.start), std::max(end, other.end)}; }
};

// The ranges hold every byte that was read. They may overlap, and they also hold the gaps that had to be closed, so
// they give an upper bound for the distinct bytes.
struct ReadRanges {
    // A gap of up to this many bytes is always closed.
    static constexpr uint64_t least_gap = 4096;

    std::array<ByteRange, 8> ranges{};
    uint64_t widest_closed_gap = 0;
    uint64_t latest = 0; // the index of the range that took the last read

    // False if the read is too far from the range that took the last one.
    IOGAUGE_INLINE bool extend_latest(ByteRange read) {
        ByteRange& range = ranges[latest % ranges.size()];
        if (IOGAUGE_UNLIKELY(range.end == 0) ||
            IOGAUGE_UNLIKELY(range.gap_to(read) > std::max(least_gap, widest_closed_gap)))
            return false;
        range.take_in(read);
        return true;
    }

    void add(ByteRange read) {
        for (size_t step = 0; step < ranges.size(); ++step, latest = (latest + 1) % ranges.size())
            if (extend_latest(read))
                return;
        if (const auto free = std::ranges::find(ranges, 0, &ByteRange::end); free != ranges.end())
            *free = read;
        else
            close_narrowest_gap(read);
    }

private:
    void close_narrowest_gap(ByteRange read) {
        ByteRange* kept = ranges.data();
        ByteRange* joined = &read;
        const auto consider = [&](ByteRange& one, ByteRange& other) {
            if (one.gap_to(other) < kept->gap_to(*joined)) {
                kept = &one;
                joined = &other;
            }
        };
        for (size_t first = 0; first < ranges.size(); ++first) {
            consider(ranges[first], read);
            for (size_t second = first + 1; second < ranges.size(); ++second)
                consider(ranges[first], ranges[second]);
        }
        widest_closed_gap = std::max(widest_closed_gap, kept->gap_to(*joined));
        kept->take_in(*joined);
        *joined = read;
    }
};

} // namespace iogauge
