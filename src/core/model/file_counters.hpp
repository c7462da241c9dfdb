// A file's counters as readers see them: the parts of any number of threads and processes, merged.
#pragma once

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

struct FileCounters {
    Handling handling;
    Upkeep upkeep;
    ByDirection<Transfers> transfers;
    StreamCounters stream;
    MpiFileCounters mpi;
    int64_t file_alignment = -1;
    bool has_posix = false;
    bool has_stdio = false;
    bool has_mpiio = false;
    bool stream_offsets_unknown = false;

    [[nodiscard]] RankSpread::Extreme posix_cost(uint64_t rank) const;
    [[nodiscard]] RankSpread::Extreme stdio_cost(uint64_t rank) const;
    [[nodiscard]] RankSpread::Extreme mpiio_cost(uint64_t rank) const;
};

// What can be worked out only when everything is merged.
struct FileRankings {
    TopFour sizes{};
    TopFour strides{};
    TopFour mpi_sizes{};
    RankSpread posix;
    RankSpread stdio;
    RankSpread mpiio;
};

void merge(Handling& into, const Handling& from);
void merge(Upkeep& into, const Upkeep& from);
void merge(Transfers& into, const Transfers& from);
void merge(StreamCounters& into, const StreamCounters& from);
void merge(MpiFileCounters& into, const MpiFileCounters& from);
void merge(FileCounters& into, const FileCounters& from);

void convert_times(FileCounters& counters, const Timebase& timebase);

// Sorts the entries of any number of tables and adds up equal values. Returns how many entries are left at the front.
size_t combine_values(std::span<ValueCount> entries);
TopFour top_four(std::span<const ValueCount> combined);

// Stands for a path in POSIX_RENAMED_FROM and in darshan-text. Never 0, and positive as a signed number.
uint64_t record_id(std::string_view path);

} // namespace iogauge
