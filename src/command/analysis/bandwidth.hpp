// The time over which bytes were moved, when many threads, processes and ranks moved them. docs/guides/bandwidth.md
// gives the rules. Times are in nanoseconds.
#pragma once

#include "core/model/file_counters.hpp"

#include <deque>
#include <optional>
#include <vector>

namespace iogauge::analysis {

struct Bandwidth {
    ByDirection<uint64_t> bytes{};
    ByDirection<uint64_t> time{};

    [[nodiscard]] std::optional<uint64_t> bytes_per_second(Direction direction) const;
};

// What one thread or process spent on moving bytes in one direction.
struct Effort {
    uint64_t transfer_time = 0;
    uint64_t other_time = 0; // in syncs, opens, closes and the like
    Interval span{};         // from the first transfer's start to the last one's end

    Effort& operator+=(const Effort& more);
    // Asynchronous transfers overlap, and so can add up to more than their span.
    [[nodiscard]] uint64_t time() const;
};

// For one file. With MPI-IO it is that of the MPI calls, since one rank may move the bytes of many.
Effort effort_of(const FileCounters& counters, Direction direction);

// The greatest sum of times of efforts that followed one another. Those that overlap count as parallel.
uint64_t longest_chain(std::vector<Effort> efforts);

// The time between the first start and the last end that no span covers.
uint64_t gaps_between(std::vector<Interval> spans);

// Finds, for each of many keys, the time of the slowest rank. Processes that are no ranks count together as one.
class SlowestTimes {
public:
    // All efforts of one `group` must come together.
    void add(int group, size_t key, const Effort& effort);
    // By key. Keys beyond its end have no time.
    std::vector<uint64_t> finish();

private:
    struct Entry {
        size_t key;
        uint64_t time;
        Interval span;
    };

    void end_group();

    int group_ = 0;
    std::deque<Entry> entries_;
    std::vector<uint64_t> slowest_;
};

} // namespace iogauge::analysis
