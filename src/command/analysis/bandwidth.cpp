#include "command/analysis/bandwidth.hpp"

#include "command/analysis/arithmetic.hpp"

namespace iogauge::analysis {
namespace {

// The two directions share the time of the file's opens and closes as they share that of its transfers.
Effort with_overhead(const ByDirection<Effort>& efforts, Direction direction, uint64_t meta_time, uint64_t sync_time) {
    Effort effort = efforts[direction];
    if (effort.transfer_time == 0)
        return {};
    const double share = ratio(effort.transfer_time, efforts[reading].transfer_time + efforts[writing].transfer_time);
    effort.other_time = scaled(meta_time, share) + (direction == writing ? sync_time : 0);
    return effort;
}

} // namespace

std::optional<uint64_t> Bandwidth::bytes_per_second(Direction direction) const {
    if (bytes[direction] == 0 || time[direction] == 0)
        return std::nullopt;
    return scaled(bytes[direction], ratio(ns_per_second, time[direction]));
}

Effort& Effort::operator+=(const Effort& more) {
    transfer_time += more.transfer_time;
    other_time += more.other_time;
    extend(span, more.span);
    return *this;
}

uint64_t Effort::time() const {
    return (span.length() != 0 ? std::min(transfer_time, span.length()) : transfer_time) + other_time;
}

Effort effort_of(const FileCounters& counters, Direction direction) {
    ByDirection<Effort> kernel;
    ByDirection<Effort> mpi;
    for (const Direction each : directions) {
        kernel[each] = {counters.transfers[each].time, 0, counters.transfers[each].span};
        kernel[each] += {counters.stream.transfers[each].time, 0, counters.stream.transfers[each].span};
        mpi[each] = {counters.mpi.transfers[each].time, 0, counters.mpi.transfers[each].span};
    }
    const Effort beneath =
        with_overhead(kernel, direction, counters.open_seek_stat.meta_time + counters.stream.meta_time,
                      counters.dup_map_sync_rename.sync_time);
    const Effort in_mpi = with_overhead(mpi, direction, counters.mpi.meta_time, counters.mpi.sync_time);
    return in_mpi.time() > beneath.time() ? in_mpi : beneath;
}

uint64_t longest_chain(std::vector<Effort> efforts) {
    const auto end_of = [](const Effort& effort) { return effort.span.end; };
    std::ranges::sort(efforts, {}, end_of);
    // Each is the longest chain among that many of the first efforts.
    std::vector<uint64_t> longest{0};
    for (auto effort = efforts.begin(); effort != efforts.end(); ++effort) {
        const auto earlier = std::ranges::upper_bound(efforts.begin(), effort, effort->span.start, {}, end_of);
        longest.push_back(std::max(longest.back(), longest[earlier - efforts.begin()] + effort->time()));
    }
    return longest.back();
}

uint64_t gaps_between(std::vector<Interval> spans) {
    std::ranges::sort(spans, {}, &Interval::start);
    uint64_t gaps = 0;
    uint64_t covered_to = spans.empty() ? 0 : spans.front().start;
    for (const Interval& span : spans) {
        gaps += Interval{covered_to, span.start}.length();
        covered_to = std::max(covered_to, span.end);
    }
    return gaps;
}

void SlowestTimes::add(int group, size_t key, const Effort& effort) {
    if (effort.time() == 0) // Such a record, as one of page faults, must not end the group.
        return;
    if (std::exchange(group_, group) != group)
        end_group();
    entries_.push_back({key, effort.time(), effort.span});
}

void SlowestTimes::end_group() {
    std::ranges::sort(entries_, {}, &Entry::key);
    while (!entries_.empty()) {
        const size_t key = entries_.front().key;
        std::vector<Effort> efforts;
        for (; !entries_.empty() && entries_.front().key == key; entries_.pop_front())
            efforts.push_back({0, entries_.front().time, entries_.front().span});
        slowest_.resize(std::max(slowest_.size(), key + 1));
        slowest_[key] = std::max(slowest_[key], longest_chain(std::move(efforts)));
    }
}

std::vector<uint64_t> SlowestTimes::finish() {
    end_group();
    return std::move(slowest_);
}

} // namespace iogauge::analysis
