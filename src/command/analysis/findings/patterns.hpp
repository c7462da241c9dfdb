// Divides the time that one process spent on one file among the patterns that wasted it. Times are in nanoseconds.
#pragma once

#include "command/load/reader.hpp"

namespace iogauge::analysis {

enum class Pattern : uint8_t {
    small_reads,
    small_writes,
    random_access,
    strided_access,
    rereading,
    frequent_syncs,
    independent_mpiio,
    // Plain time is the transfer time that no pattern above explains, so moving the bytes needs it anyway. It excludes
    // collective MPI-IO.
    plain_reads,
    plain_writes,
    collective, // the rest of the time in collective MPI-IO, which includes waiting for other ranks
    metadata_storm,
    imports,
    stalled_lookups, // opens and stats that are so slow that their number is not the trouble
    failed_lookups,
    lock_waits,
    straggler, // part of the plain time
};

inline bool is_of_lookups(Pattern pattern) {
    return pattern >= Pattern::metadata_storm && pattern <= Pattern::failed_lookups;
}

template <class T>
struct ByPattern : std::array<T, static_cast<size_t>(Pattern::straggler) + 1> {
    T& operator[](Pattern pattern) { return this->data()[static_cast<size_t>(pattern)]; }
    const T& operator[](Pattern pattern) const { return this->data()[static_cast<size_t>(pattern)]; }
};

// Every field is a sum.
struct Amounts {
    uint64_t at_stake = 0; // what a fix would save
    uint64_t spent = 0;    // time in the calls that have the pattern
    uint64_t calls = 0;
    uint64_t reads = 0; // of those calls
    uint64_t bytes = 0;
    uint64_t files = 0;
    // What the evidence compares with: the distinct bytes of a file that was reread, the opens among metadata calls,
    // or the other ranks' mean time on a shared file.
    uint64_t baseline = 0;
};

// All of a file's transfers, in the outermost layer.
struct FileTraffic {
    ByDirection<uint64_t> calls{};
    uint64_t bytes = 0;
    uint64_t time = 0;
    uint64_t sync_time = 0;
    uint64_t ranks = 1; // over which these are summed
};

struct FilePattern {
    Amounts amounts;
    FileTraffic traffic = {};
    bool is_collective = false;
    Direction direction = reading;
    uint64_t gap = 0;          // between strided calls
    uint64_t others_bytes = 0; // for a straggler, the mean bytes of the other ranks
};

// `ranks` is the number of processes whose counters are summed in `file`.
ByPattern<FilePattern> patterns_in(const recording::FileData& file, uint64_t ranks);

inline uint64_t scaled(uint64_t value, double factor) {
    constexpr double largest = 0x1p62; // keeps a damaged value convertible
    return static_cast<uint64_t>(std::clamp(static_cast<double>(value) * factor, 0.0, largest));
}

inline double ratio(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

} // namespace iogauge::analysis
