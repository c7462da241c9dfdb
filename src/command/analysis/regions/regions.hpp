// A job's timer states, events and OpenMP constructs. Times are in nanoseconds, summed over threads.
#pragma once

#include "command/analysis/trace/trace.hpp"
#include "command/load/reader.hpp"
#include "core/model/regions.hpp"

namespace iogauge::analysis {

// `inside` includes what happened in the states inside it. A state inside itself counts once.
struct RegionRow {
    int rank = 0;
    bool counts_job = false; // Its I/O and MPI totals are those of all processes on the nodes where it was open.
    bool is_partial = false; // Some of those processes' calls are missing.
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
    using Key = std::tuple<int, std::string, MpiKind, Construct, bool, bool>;
    // The readings of one node's counters at the entries and exits of one state.
    struct Spans {
        Timebase timebase;
        std::vector<std::pair<Activity, Activity>> readings;
    };

    [[nodiscard]] Key key_of(const RegionRow& row) const;
    // Returns false if a span lacks a reading or some calls.
    bool add_spans(const RegionRow& row, const recording::ProcessFile& file, const Timebase& timebase,
                   const std::vector<const recording::Record*>& spans);

    bool per_rank_;
    std::map<Key, RegionRow> rows_;
    std::map<Key, std::map<std::pair<std::string, uint64_t>, Spans>> spans_; // and by host and source
};

} // namespace iogauge::analysis
