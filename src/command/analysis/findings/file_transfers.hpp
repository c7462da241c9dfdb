// The patterns in a file's reads, writes and syncs.
#pragma once

#include "command/analysis/findings/patterns.hpp"

namespace iogauge::analysis {

// One layer's calls in one direction.
struct Side {
    Direction direction = reading;
    uint64_t calls = 0;
    uint64_t bytes = 0;
    uint64_t time = 0;
    const SizeHistogram* sizes = nullptr; // if null, all are taken to have the mean size
    uint64_t slowest_time = 0;
    uint64_t slowest_size = 0;
    bool is_stream = false;

    [[nodiscard]] Seen seen() const;
    // The slowest call counts like a mean one, since a single stall is no pattern.
    [[nodiscard]] Load load() const;
};

Side posix_side(const FileCounters& counters, Direction direction);
// These are the system calls, or the program's own calls where those were not seen.
Side stream_side(const FileCounters& counters, Direction direction);

// At most this many different bytes were read.
uint64_t distinct_bytes_read(const recording::FileData& file, uint64_t ranks);

// These append their claims, which together have all the time of the calls. `seek_time` is that of the seeks before the
// transfers. If `is_synced`, nearly every write is followed by a sync, and so cannot be merged with the next.
struct TransferFacts {
    uint64_t opens = 1;
    uint64_t seek_time = 0;
    bool is_synced = false;
};
void examine_transfers(const recording::FileData& file, const FileContext& context, const TransferFacts& facts,
                       Side side, std::vector<Claim>& claims);
// For the transfers and the metadata calls of a file that was used through MPI-IO.
void examine_mpiio(const recording::FileData& file, const FileContext& context, std::vector<Claim>& claims);

// Takes the reads that returned nothing out of `side`.
std::optional<Claim> take_empty_reads(const recording::FileData& file, uint64_t opens, Side& side);

} // namespace iogauge::analysis
