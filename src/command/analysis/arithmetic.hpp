// Sums with counts and times that stay in range, also for the values of a damaged input.
#pragma once

#include <algorithm>
#include <cstdint>

namespace iogauge::analysis {

inline uint64_t excess(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

inline uint64_t scaled(uint64_t value, double factor) {
    constexpr double largest = 0x1p62;
    return static_cast<uint64_t>(std::clamp(static_cast<double>(value) * factor, 0.0, largest));
}

inline double ratio(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

} // namespace iogauge::analysis
