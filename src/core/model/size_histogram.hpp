// Counts of calls by their size, in Darshan's buckets. events/layer_tables.py names the buckets.
#pragma once

#include "core/model/call.hpp"

#include <algorithm>
#include <bit>

namespace iogauge {

inline constexpr std::array<uint64_t, 9> size_bucket_edges{100,       1024,       10'240,      102'400,      1'048'576,
                                                           4'194'304, 10'485'760, 104'857'600, 1'073'741'824};
using SizeHistogram = std::array<uint64_t, size_bucket_edges.size() + 1>;

// The edges are more than a factor of two apart, so a size's bit width leaves at most one edge to compare with. A
// search would be mispredicted whenever sizes vary.
inline constexpr auto first_bucket_by_bit_width = [] {
    std::array<uint8_t, 64> buckets{};
    for (size_t width = 0; width < buckets.size(); ++width)
        for (const uint64_t edge : size_bucket_edges)
            buckets[width] += edge < uint64_t{1} << width;
    return buckets;
}();

IOGAUGE_INLINE size_t size_bucket(uint64_t size) {
    const size_t bucket =
        std::min<size_t>(first_bucket_by_bit_width[std::bit_width(size | 1) - 1], size_bucket_edges.size() - 1);
    return bucket + (size > size_bucket_edges[bucket]);
}

inline uint64_t calls_in(const SizeHistogram& histogram) {
    uint64_t sum = 0;
    for (const uint64_t calls : histogram)
        sum += calls;
    return sum;
}

} // namespace iogauge
