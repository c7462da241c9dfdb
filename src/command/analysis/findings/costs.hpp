// What a call costs on a file system, and so what fewer and larger calls would save. A call is taken to cost a latency,
// plus its bytes at a bandwidth. docs/internals/pricing.md gives the rules. Times are in nanoseconds.
#pragma once

#include "core/model/size_histogram.hpp"

#include <optional>
#include <span>

namespace iogauge::analysis {

// The size that calls are advised to have, unless the latency is so high that they should be larger.
inline constexpr uint64_t large_call = 1 << 20;

struct Portion {
    uint64_t calls = 0;
    uint64_t bytes = 0;
};

// Calls that a fix could merge. Every field is a sum.
struct Load {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    uint64_t time = 0;
    uint64_t needed_calls = 0; // These remain whatever their size, as one for each open does.
    uint64_t fixed_saving = 0; // the time of other calls, which the fix removes altogether
    std::array<Portion, std::tuple_size_v<SizeHistogram>> by_size{};

    [[nodiscard]] double mean_size() const;
    [[nodiscard]] double mean_time() const;
};

// If `sizes` is null, all calls are taken to have the mean size.
Load load_of(uint64_t calls, uint64_t bytes, uint64_t time, const SizeHistogram* sizes = nullptr);

struct Costs {
    double latency = 0;
    double time_per_byte = 0;
};

// Fits both costs to the calls of one operation on one file system. Empty if the calls do not determine them.
std::optional<Costs> fit_costs(std::span<const Load> loads);

// The latency of a call of this size and time, if nothing more is known.
double default_latency(double size, double time);

struct Pricing {
    std::optional<Costs> costs = {};
    std::optional<uint64_t> longest_latency = {}; // A limit that follows from the times of single calls.
    std::optional<uint64_t> round_trip = {};      // the time of a call that moved next to nothing
    uint64_t least_target = large_call;           // the size of the merged calls
};

// What merging the small calls would save, without the `fixed_saving`.
uint64_t merging_saves(const Load& load, const Pricing& pricing);

} // namespace iogauge::analysis
