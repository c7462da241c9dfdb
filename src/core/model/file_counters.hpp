// A file's counters as readers see them: the parts of any number of threads and processes, merged.
#pragma once

#include "core/model/layer.hpp"
#include "core/model/mpi.hpp"
#include "core/model/timebase.hpp"

#include <string_view>

namespace iogauge {

struct Common {
    uint64_t value = 0;
    uint64_t count = 0;
};
using TopFour = std::array<Common, 4>;

// How the processes that share a file compare. All zero for a file of one process.
struct RankSpread {
    struct Extreme {
        uint64_t rank = 0;
        uint64_t bytes = 0;
        Ticks time = 0;
    };
    Extreme fastest;
    Extreme slowest;
    double time_variance = 0;
    double bytes_variance = 0;
};

// Builds a RankSpread one rank at a time.
class RankComparison {
public:
    void add(const RankSpread::Extreme& rank);
    [[nodiscard]] RankSpread spread() const;

private:
    // Welford's method: sums of squares lose all precision at terabyte scale.
    struct Moments {
        double mean = 0;
        double squares = 0;
        void add(double value, uint64_t count);
    };
    uint64_t ranks_ = 0;
    RankSpread::Extreme fastest_;
    RankSpread::Extreme slowest_;
    Moments time_;
    Moments bytes_;
};

struct FileCounters : LayerCounters {
    int64_t file_alignment = -1;
    ByLayer<bool> has_layer;
    bool stream_offsets_unknown = false; // because the stdio hooks were off

    // The bytes and the time that a layer's calls took, for comparing ranks.
    [[nodiscard]] RankSpread::Extreme cost(IoLayer layer, uint64_t rank) const;
};

// What can be worked out only when everything is merged.
struct FileRankings {
    ByValueTable<TopFour> commonest{};
    ByLayer<RankSpread> spreads;
};

void merge(FileCounters& into, const FileCounters& from);
void convert_times(LayerCounters& counters, const Timebase& timebase);

// Sorts the entries of any number of tables and adds up equal values. Returns how many entries are left at the front.
size_t combine_values(std::span<ValueCount> entries);
TopFour top_four(std::span<const ValueCount> combined);

// Stands for a path in POSIX_RENAMED_FROM and in darshan-text. Never 0, and positive as a signed number.
uint64_t record_id(std::string_view path);

} // namespace iogauge
