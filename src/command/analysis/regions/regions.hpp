// A job's timer states, events and OpenMP constructs. Times are in nanoseconds, summed over threads.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/load/reader.hpp"
#include "core/model/regions.hpp"

namespace iogauge::analysis {

// `inside` includes what happened in the states inside it. A state inside itself counts once.
struct RegionRow {
    int rank = 0;
    StateType type;
    uint64_t calls = 0;
    Activity inside{};
    uint64_t self_time = 0;  // without the states inside it
    uint64_t unfinished = 0; // of `calls`, those with no exit of their own
};

class RegionMerger {
public:
    // Without `per_rank`, every row's rank is -1.
    explicit RegionMerger(bool per_rank);
    // `seen_to_end` is when its launcher saw the process end, or 0.
    void add(int rank, const recording::ProcessFile& file, const Timebase& timebase, Ticks seen_to_end = 0);
    // Adds to the row of the same type and rank.
    void add(const RegionRow& row);
    // Longest first.
    std::vector<RegionRow> finish();

private:
    bool per_rank_;
    std::map<std::tuple<int, std::string, MpiKind, Construct, bool>, RegionRow> rows_;
};

} // namespace iogauge::analysis
