// Hashing of numbers, for the tables inside the measured program.
#pragma once

#include "core/base/arch.hpp"

namespace iogauge {

// 2^64 divided by the golden ratio. Multiplying by it spreads neighbouring numbers evenly over the high bits.
inline constexpr uint64_t hash_multiplier = 0x9e3779b97f4a7c15;

// An index into a table of 2^bits entries.
IOGAUGE_INLINE uint64_t hash_index(uint64_t value, int bits) {
    return value * hash_multiplier >> (64 - bits);
}

// Adds `word` to a hash. Every bit of the result depends on every bit of both.
IOGAUGE_INLINE uint64_t hash_in(uint64_t hash, uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(hash ^ word) * hash_multiplier;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

} // namespace iogauge
