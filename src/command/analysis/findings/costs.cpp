#include "command/analysis/findings/costs.hpp"

#include "command/analysis/arithmetic.hpp"
#include "core/model/totals.hpp"

namespace iogauge::analysis {
namespace {

// The default bandwidth, 250 MB/s, is a modest one, so that slow storage is not taken for small calls.
constexpr double default_time_per_byte = 4;
// Calls that are faster than that are served from memory. There a call costs about as much as moving this many bytes.
constexpr double bytes_worth_a_call = 2048;
constexpr double longest_call_in_memory = 10'000;

// Calls that never reached the storage say nothing about the latency of calls that did.
bool are_comparable(const Load& smaller, const Load& larger) {
    return smaller.mean_time() > longest_call_in_memory || ratio(larger.time, larger.bytes) < default_time_per_byte;
}

std::optional<Costs> solve(const Load& smaller, const Load& larger) {
    constexpr uint64_t least_calls = 8;
    if (smaller.calls < least_calls || larger.calls == 0 || !are_comparable(smaller, larger))
        return std::nullopt;
    const double time_per_byte =
        (larger.mean_time() - smaller.mean_time()) / (larger.mean_size() - smaller.mean_size());
    const double latency = smaller.mean_time() - time_per_byte * smaller.mean_size();
    return time_per_byte > 0 && latency > 0 ? std::optional(Costs{latency, time_per_byte}) : std::nullopt;
}

} // namespace

double Load::mean_size() const {
    return ratio(bytes, calls);
}

double Load::mean_time() const {
    return ratio(time, calls);
}

Load load_of(uint64_t calls, uint64_t bytes, uint64_t time, const SizeHistogram* sizes) {
    Load load{calls, bytes, time};
    if (!sizes) {
        load.by_size[size_bucket(bytes / std::max<uint64_t>(calls, 1))] = {calls, bytes};
        return load;
    }
    // The histogram does not say where in a bucket its sizes lie. The smaller ones are put in the middle of theirs,
    // and the largest take the remaining bytes.
    uint64_t calls_left = calls_in(*sizes);
    uint64_t bytes_left = bytes;
    for (size_t bucket = 0; bucket < sizes->size(); ++bucket) {
        const uint64_t count = (*sizes)[bucket];
        calls_left = excess(calls_left, count);
        const bool is_last = calls_left == 0 || bucket == size_bucket_edges.size();
        const uint64_t own =
            is_last ? bytes_left : std::min(bytes_left, scaled(count, ratio(size_bucket_edges[bucket], 2)));
        load.by_size[bucket] = {count, own};
        bytes_left -= own;
    }
    return load;
}

// The line goes through the costliest calls, because those are what the findings will be about, and through the calls
// that are much smaller or much larger than they.
std::optional<Costs> fit_costs(std::span<const Load> loads) {
    if (loads.empty())
        return std::nullopt;
    constexpr double spread = 8;
    const Load& costliest = *std::ranges::max_element(loads, {}, &Load::time);
    Load smaller;
    Load larger;
    for (const Load& load : loads) {
        if (load.mean_size() * spread <= costliest.mean_size())
            add_sums(smaller, load);
        else if (load.mean_size() >= costliest.mean_size() * spread)
            add_sums(larger, load);
    }
    const std::optional<Costs> by_smaller = solve(smaller, costliest);
    const std::optional<Costs> by_larger = solve(costliest, larger);
    return by_smaller && (!by_larger || smaller.time > larger.time) ? by_smaller : by_larger;
}

double default_latency(double size, double time) {
    return std::max(time - size * default_time_per_byte, time * bytes_worth_a_call / (bytes_worth_a_call + size));
}

uint64_t merging_saves(const Load& load, const Pricing& pricing) {
    const double size = load.mean_size();
    const double time = load.mean_time();
    const std::optional<Costs>& costs = pricing.costs;
    // Files differ even on one file system, so the costs only say how the calls' own time is divided.
    double latency =
        costs ? time * costs->latency / (costs->latency + size * costs->time_per_byte) : default_latency(size, time);
    // The rest of a call's time is then its bytes', unless that would need a rate under 1 MB/s.
    constexpr double longest_time_per_byte = 1000;
    if (!costs && pricing.round_trip)
        latency =
            std::min(latency, std::max(static_cast<double>(*pricing.round_trip), time - size * longest_time_per_byte));
    if (pricing.longest_latency)
        latency = std::min(latency, static_cast<double>(*pricing.longest_latency));

    // A call is small if it costs more than its bytes do, and if several would fit into one of the merged calls.
    const double even_size = time > latency ? size * latency / (time - latency) : static_cast<double>(large_call);
    constexpr double several = 4;
    const double target = std::max(static_cast<double>(pricing.least_target), costs ? several * even_size : 0);
    const double largest_small = std::min(std::max(even_size, bytes_worth_a_call), target / several);
    Portion small;
    for (const Portion& portion : load.by_size)
        if (ratio(portion.bytes, portion.calls) <= largest_small)
            add_sums(small, portion);
    const uint64_t remaining = std::max(load.needed_calls, scaled(small.bytes, 1 / target));
    return small.calls / 2 < remaining ? 0 : scaled(small.calls - remaining, latency);
}

} // namespace iogauge::analysis
