// Divides the time that one process spent on one file among the patterns that it may have. What a fix would save is
// worked out later, when the costs of the file systems are known. Times are in nanoseconds.
#pragma once

#include "command/analysis/findings/costs.hpp"
#include "command/load/reader.hpp"

namespace iogauge::analysis {

enum class Pattern : uint8_t {
    small_reads,
    small_writes,
    random_access,
    strided_access,
    rereading,
    empty_reads,
    frequent_syncs,
    independent_mpiio,
    plain_transfers, // what no pattern explains; the same holds for the other plain ones
    many_small_files,
    metadata_storm,
    repeated_folder_stats, // These become `imports` or `metadata_storm` when the program has ended.
    tree_walk,
    imports,
    failed_lookups,
    slow_removal,
    lock_waits,
    blocked_calls,
    plain_metadata,
    small_collectives,
    repeated_views,
    plain_collectives,
    // These two take no time from the others. They sum a rank's own transfers, so that ranks can be compared.
    all_reads,
    all_writes,
};

inline bool is_of_transfers(Pattern pattern) {
    return pattern <= Pattern::plain_transfers;
}

// The time in these includes waiting for other ranks.
inline bool is_of_collectives(Pattern pattern) {
    return pattern >= Pattern::small_collectives && pattern <= Pattern::plain_collectives;
}

inline Pattern plain_kin_of(Pattern pattern) {
    return is_of_transfers(pattern)     ? Pattern::plain_transfers
           : is_of_collectives(pattern) ? Pattern::plain_collectives
                                        : Pattern::plain_metadata;
}

// No pattern consists of fewer calls or files. So few calls can only be slow, not many.
inline constexpr uint64_t few_calls = 16;

inline constexpr uint64_t least_blocked_time = 100'000'000;

// Whether no storage that works would take so long over a call of this size.
inline bool is_blocked(uint64_t bytes, uint64_t time) {
    constexpr uint64_t time_per_byte = 10'000;
    return time >= least_blocked_time && time / time_per_byte > bytes;
}

// What the evidence quotes. Each is a sum of recorded counters.
struct Seen {
    uint64_t calls = 0;
    uint64_t reads = 0; // of those calls
    uint64_t opens = 0; // of those calls
    uint64_t bytes = 0;
    uint64_t time = 0;
    uint64_t stat_time = 0; // of that time
    uint64_t files = 0;
    uint64_t distinct_bytes = 0; // at most, if the bytes were read again
    uint64_t empty_reads = 0;
    uint64_t longest = 0; // Only a single file has this, and only for `blocked_calls`.
};

// The file that stands for all those with a pattern.
struct Example {
    std::string path = {};
    Seen seen = {};
    IoOperation operation = IoOperation::read; // the costliest
    uint64_t ranks = 1;                        // over which `seen` is summed
    uint64_t gap = 0;                          // between strided calls
    bool is_stream = false;
    bool is_flushed = false;     // Most of a stream's writes come from fflush.
    bool is_synchronous = false; // It was opened with O_SYNC or O_DSYNC.
    bool is_database = false;    // Each sync ends a commit, whose other calls a batch would save too.
    bool is_pipe = false;
    bool is_mpiio = false; // The calls are MPI's, and not those beneath.
    bool is_beneath_mpiio = false;
};

struct Claim {
    Pattern pattern;
    uint64_t time = 0; // its part of the file's time
    Load load = {};
    Example file = {};
};

struct FileContext {
    uint64_t ranks = 1;                           // whose counters are summed in the file's
    bool is_beneath_mpiio = false;                // The file's MPI-IO calls are in another record.
    uint64_t view_time = 0;                       // of a mean MPI_File_set_view, or 0 if that is unknown
    const LatenciesByDevice* latencies = nullptr; // of the process
    bool may_import = true;                       // The program may have an interpreter in it.
    bool is_interpreter = false;
};

std::vector<Claim> patterns_in(const recording::FileData& file, const FileContext& context);

// A file's calls by operation, with estimated times where the input has only one for all its metadata calls.
Operations calls_on(const recording::FileData& file);

} // namespace iogauge::analysis
