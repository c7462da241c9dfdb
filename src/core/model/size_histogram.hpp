// Counts of calls by their size, in Darshan's buckets. events/layer_tables.py names the buckets.
#pragma once

#include "core/model/call.hpp"

namespace iogauge {

inline constexpr std::array<uint64_t, 9> size_bucket_edges{100,       1024,       10'240,      102'400,      1'048'576,
                                                           4'194'304, 10'485'760, 104'857'600, 1'073'741'824};
using SizeHistogram = std::array<uint64_t, size_bucket_edges.size() + 1>;

IOGAUGE_INLINE size_t size_bucket(uint64_t size) {
    size_t bucket = 0;
    while (bucket < size_bucket_edges.size() && size > size_bucket_edges[bucket])
        ++bucket;
    return bucket;
}

inline uint64_t calls_in(const SizeHistogram& histogram) {
    uint64_t sum = 0;
    for (const uint64_t calls : histogram)
        sum += calls;
    return sum;
}

} // namespace iogauge
