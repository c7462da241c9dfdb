#include "command/analysis/trace/clocks.hpp"

#include "core/base/text.hpp"

#include <cmath>
#include <deque>
#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

// What a clock's shift must be at least, and at most, at several moments.
struct Bounds {
    struct Bound {
        double moment;
        double shift;
    };
    std::vector<Bound> lower;
    std::vector<Bound> upper;

    // Returns the range of shifts at moment 0 that satisfy all bounds, if the shift grows at the rate `drift`. The
    // range is empty if first > second.
    [[nodiscard]] std::pair<double, double> range(double drift) const {
        std::pair range{-unbounded, unbounded};
        for (const Bound& bound : lower)
            range.first = std::max(range.first, bound.shift - drift * bound.moment);
        for (const Bound& bound : upper)
            range.second = std::min(range.second, bound.shift - drift * bound.moment);
        return range;
    }

    [[nodiscard]] double range_width(double drift) const { return range(drift).second - range(drift).first; }

    // Finds the drift with the widest range of shifts. A ternary search works because the width is concave in the
    // drift.
    [[nodiscard]] double drift_with_widest_range() const {
        constexpr double most_drift = 2e-3; // more than NTP's slewing and a poorly measured rate together
        double low = -most_drift;
        double high = most_drift;
        for (int step = 0; step < 60; ++step) {
            const double third = (high - low) / 3;
            if (range_width(low + third) < range_width(high - third))
                low += third;
            else
                high -= third;
        }
        return (low + high) / 2;
    }
};

} // namespace

double Clocks::Clock::since_origin(Ticks reading) const {
    return static_cast<double>(Timebase{ns_per_tick}.duration(Interval{origin, reading}.length()));
}

// An equal host name does not prove that the clock is the same: containers on different machines may share a name, and
// a machine may have been restarted.
bool Clocks::Clock::agrees_with(const recording::Header& header) const {
    constexpr double tolerance = 0.01;
    constexpr double longest_interruption_ns = 1e8;
    const double by_counter = static_cast<double>(static_cast<int64_t>(header.start_ticks - origin)) * ns_per_tick;
    const auto by_wall_clock = static_cast<double>(header.start_realtime_ns - origin_realtime_ns);
    return std::abs(header.ns_per_tick - ns_per_tick) <= tolerance * ns_per_tick &&
           std::abs(by_counter - by_wall_clock) <= longest_interruption_ns + tolerance * std::abs(by_counter);
}

uint32_t Clocks::add(const recording::Header& header) {
    constexpr size_t most_tried = 16;
    std::vector<uint32_t>& of_host = by_host_[std::string(text_of(header.host))];
    for (const uint32_t clock : std::span(of_host).last(std::min(of_host.size(), most_tried))) {
        if (clocks_[clock].agrees_with(header)) {
            add_to(clock, header);
            return clock;
        }
    }
    of_host.push_back(static_cast<uint32_t>(clocks_.size()));
    clocks_.push_back({.origin = header.start_ticks, .origin_realtime_ns = header.start_realtime_ns});
    add_to(of_host.back(), header);
    return of_host.back();
}

void Clocks::add_to(uint32_t clock, const recording::Header& header) {
    Clock& known = clocks_[clock];
    // A process measures the tick rate again when its recording grows and when it ends, so the longest-lived process,
    // and then the largest recording, has the most accurate rate.
    const std::pair merit{Interval{header.start_ticks, header.end_ticks}.length(), header.used};
    if (merit > known.rate_merit && header.ns_per_tick != 0) {
        known.rate_merit = merit;
        known.ns_per_tick = header.ns_per_tick;
    }
    if (header.start_ticks < known.origin) {
        known.origin = header.start_ticks;
        known.origin_realtime_ns = header.start_realtime_ns;
    }
}

void Clocks::note_reading(uint32_t clock, Ticks reading) {
    if (clocks_[clock].latest == 0)
        traced_.push_back(clock);
    clocks_[clock].latest = std::max({clocks_[clock].latest, reading, Ticks{1}});
}

void Clocks::note_order(uint32_t first_clock, Ticks earlier, uint32_t second_clock, Ticks later) {
    // Without this limit, memory would grow with the square of the number of hosts.
    constexpr size_t enough_partners = 8;
    Clock& first = clocks_[first_clock];
    Clock& second = clocks_[second_clock];
    if (first_clock == second_clock)
        return;
    if (!first.partners.contains(second_clock)) {
        if (std::min(first.partners.size(), second.partners.size()) >= enough_partners)
            return;
        first.partners.insert(second_clock);
        second.partners.insert(first_clock);
    }
    const Order order{first.since_origin(earlier), second.since_origin(later)};
    const double share = std::min(order.earlier / (first.since_origin(first.latest) + 1), 1.0);
    Order& closest =
        orders_[{first_clock, second_clock}].try_emplace(static_cast<uint32_t>(share * windows), order).first->second;
    if (order.later - order.earlier < closest.later - closest.earlier)
        closest = order;
}

double Clocks::place(uint32_t clock) {
    Clock& own = clocks_[clock];
    Bounds bounds;
    for (const uint32_t partner : own.partners) {
        const Clock& other = clocks_[partner];
        if (!other.is_placed)
            continue;
        const double lead =
            static_cast<double>(other.origin_realtime_ns - own.origin_realtime_ns) + static_cast<double>(other.shift);
        const auto bound_at = [&](double own_moment, double other_moment) {
            return Bounds::Bound{own_moment, lead + other_moment * (1 + other.drift) - own_moment};
        };
        for (const auto& [window, order] : orders_[{partner, clock}])
            bounds.lower.push_back(bound_at(order.later, order.earlier));
        for (const auto& [window, order] : orders_[{clock, partner}])
            bounds.upper.push_back(bound_at(order.earlier, order.later));
    }
    own.is_placed = true;
    own.drift = bounds.range_width(0) < 0 ? bounds.drift_with_widest_range() : 0;
    const auto [least, most] = bounds.range(own.drift);
    if (own.drift == 0 && least <= 0 && most >= 0)
        return 0;
    constexpr double farthest = 0x1p60; // keeps sums of damaged values in range
    const bool is_one_sided = bounds.lower.empty() || bounds.upper.empty();
    const double shift = is_one_sided ? std::clamp(0.0, least, most) : (least + most) / 2;
    own.shift = std::llround(std::clamp(shift, -farthest, farthest));
    return is_one_sided ? unbounded : std::max(std::abs(most - least) / 2, 1.0);
}

// Moves the trace's start along with the earliest clock, since the start may have been read from a wall clock that was
// wrong.
void Clocks::keep_start() {
    int64_t earliest = INT64_MAX;
    int64_t earliest_shifted = INT64_MAX;
    for (const uint32_t clock : traced_) {
        earliest = std::min(earliest, clocks_[clock].origin_realtime_ns);
        earliest_shifted = std::min(earliest_shifted, clocks_[clock].origin_realtime_ns + clocks_[clock].shift);
    }
    start_realtime_ns_ += earliest_shifted - earliest;
}

std::optional<std::string> Clocks::align() {
    size_t moved = 0;
    double farthest = 0;
    double largest_error = 0;
    for (const uint32_t root : traced_) {
        // Clocks with messages in both directions are placed first, since their shift is bounded on both sides.
        std::deque<uint32_t> both_ways{root};
        std::deque<uint32_t> one_way;
        while (!both_ways.empty() || !one_way.empty()) {
            std::deque<uint32_t>& queue = both_ways.empty() ? one_way : both_ways;
            const uint32_t clock = queue.front();
            queue.pop_front();
            if (clocks_[clock].is_placed)
                continue;
            const double error = place(clock);
            moved += error != 0;
            largest_error = std::max(largest_error, error);
            farthest = std::max(farthest, std::abs(static_cast<double>(clocks_[clock].shift)));
            for (const uint32_t partner : clocks_[clock].partners) {
                const bool is_mutual = !orders_[{clock, partner}].empty() && !orders_[{partner, clock}].empty();
                (is_mutual ? both_ways : one_way).push_back(partner);
            }
        }
    }
    orders_.clear();
    if (moved == 0)
        return std::nullopt;
    keep_start();
    return fmt::format(
        "the clock{} of {} host{} contradicted the job's messages and {} shifted by up to {:.6f} s; {}",
        moved == 1 ? "" : "s", moved, moved == 1 ? "" : "s", moved == 1 ? "was" : "were", farthest / ns_per_second,
        largest_error == unbounded ? "where messages went only one way, the error that remains is unknown"
                                   : fmt::format("about {:.6f} s of error may remain", largest_error / ns_per_second));
}

Timebase Clocks::timebase(uint32_t clock) const {
    const Clock& known = clocks_[clock];
    const int64_t origin_ns = known.origin_realtime_ns - start_realtime_ns_ + known.shift;
    return {known.ns_per_tick * (1 + known.drift), known.origin,
            static_cast<uint64_t>(std::max<int64_t>(origin_ns, 0))};
}

} // namespace iogauge::analysis
