// A whole recording, merged: what every report is made from. Times are in nanoseconds, moments since the job's start.
#pragma once

#include "command/analysis/arithmetic.hpp"
#include "command/analysis/coverage.hpp"
#include "command/analysis/datasets.hpp"
#include "command/analysis/heat_map.hpp"
#include "command/analysis/job_description.hpp"
#include "command/analysis/mpi.hpp"
#include "command/analysis/omissions.hpp"
#include "command/analysis/packed_detail.hpp"
#include "command/analysis/regions/regions.hpp"
#include "command/analysis/sites/sites.hpp"
#include "command/analysis/stripes.hpp"
#include "command/analysis/trace/waits.hpp"
#include "command/analysis/trace_stops.hpp"

#include <deque>
#include <memory>
#include <optional>

namespace iogauge::analysis {

// What reached the kernel, whichever interface it came through.
struct Cost {
    ByDirection<uint64_t> bytes{};
    ByDirection<uint64_t> calls{};
    uint64_t opens = 0;
    uint64_t metadata_calls = 0;
    uint64_t time = 0;
    uint64_t mapped_bytes = 0;
    // Opened by a process whose use of io_uring was not all seen, so `bytes` and `calls` are only what else was seen.
    bool maybe_io_uring = false;
    // The input states a negative or impossible value, which `time` or the counts leave out.
    bool lacks_time = false;
    bool lacks_counts = false;
    uint64_t brought_in = 0; // through mappings
    uint64_t faults = 0;
    uint64_t fault_time = 0;

    Cost& operator+=(const Cost& other);
    // Each count stops at 0.
    [[nodiscard]] Cost operator-(const Cost& part) const;
};

inline constexpr int several_ranks = -1;

struct FileRow {
    std::string path;
    int rank = several_ranks;
    uint32_t device = 0;                // a number from MountTable
    std::optional<uint32_t> mount = {}; // an index into the job's `mounts`
    bool nameless = false;              // the row of all pipes, say
    Cost cost;
    PackedDetail detail; // only on request
    FileKind kind = FileKind::unknown;
    ByDirection<uint64_t> busy_time{};         // in which its bytes were moved; see bandwidth.hpp
    Interval opening{};                        // from its first open to its last
    std::string final_path = {};               // empty unless it was renamed
    std::vector<std::string> final_paths = {}; // if several files had this name in turn, and ended under different ones
    bool final_path_is_unknown = false;
    bool is_among_other_files = false; // It sums the files of a folder that are also in the row `other_files`.
    // Only on request: its calls by operation, and the processes that moved its bytes.
    std::vector<std::pair<IoOperation, OperationSums>> calls = {};
    std::vector<std::pair<uint32_t, Direction>> steps = {};

    [[nodiscard]] const std::string& last_name() const { return final_path.empty() ? path : final_path; }
};

// A mount, or else all descriptors of one kind, such as pipes.
struct FileSystem {
    std::optional<uint32_t> mount = {}; // an index into the job's `mounts`
    FileKind kind = FileKind::unknown;  // without a mount
    bool is_waited_on = false;          // The time of its calls is that of another program, or of a person.
    Cost cost = {};                     // Failed transfers count too, if the input holds `operations`.
    Bandwidth bandwidth = {};
    Operations operations = {};
    ByOperation<Latencies> latencies = {};
};

// How long some thread was in a page fault of a mapped file, among the processes that one `iogauge run` has started.
struct FaultDelay {
    uint64_t time = 0;
    uint64_t costliest_time = 0;
    std::string costliest_path = {};
    int rank = 0;
    std::string program = {};
};

struct Symptoms;

struct Job : JobDescription, Omissions {
    Coverage holds;
    std::vector<ProcessRow> processes; // by rank
    Totals totals;
    std::deque<FileRow> files; // costliest first
    // Names that have calls but no row among the files: mostly folders, with the calls on names in them.
    std::deque<FileRow> unlisted_names;
    std::vector<FileSystem> file_systems; // They add up to the totals.
    Bandwidth bandwidth;                  // of storage
    std::vector<MpiRank> mpi;             // by rank
    std::vector<RegionRow> regions;
    std::vector<DatasetRow> datasets; // costliest first
    // Only with `sites`: the calls on datasets. Their `activity` is the dataset's name.
    std::vector<CallSiteRow> dataset_sites;
    std::vector<CallSiteRow> sites;           // only on request
    Stripes stripes;                          // only on request
    HeatMap heat;                             // only on request
    HeatMap heat_by_file_system;              // with `heat`, if the input holds `operations`
    std::optional<std::vector<Wait>> waits;   // only on request, and from a trace
    std::shared_ptr<const Symptoms> symptoms; // only on request
    FaultDelay fault_delay;                   // the longest
    bool heat_is_estimated = false;

    // No file at all could be read.
    [[nodiscard]] bool is_empty() const { return command.empty(); }
    [[nodiscard]] bool has_counts() const { return holds.io && (!processes.empty() || spilled_processes != 0); }
    [[nodiscard]] bool has_process_that(Fate end) const {
        return std::ranges::find(processes, end, &ProcessRow::fate) != processes.end();
    }
    [[nodiscard]] size_t process_count() const { return processes.size() + unlisted_processes; }
};

struct LoadOptions {
    bool per_rank = false;
    bool details = false;
    bool stripes = false;
    bool sites = false;
    bool heat = false;
    bool waits = false;
    bool symptoms = false;
    bool calls_by_file = false;
    bool steps = false;
    bool helpers_as_rank_0 = false; // Processes that are no ranks get no numbers of their own.
    std::function<void(size_t done, size_t all)> progress = {};
};

// Throws if `input` is no recording at all. A file in it that cannot be read is listed in `errors`.
Job load_job(const std::filesystem::path& input, const LoadOptions& options);
// Reads several recordings, or files of one, as if they lay in one directory.
Job load_recordings(std::span<const std::filesystem::path> inputs, const LoadOptions& options);

// Whether it is a pipe, a socket, a terminal or the like, whose time is that of waiting for someone else.
bool is_waited_on(const Job& job, const FileRow& row);

// Includes the ranks that left no data.
inline size_t rank_count(const Job& job) {
    const size_t listed = job.processes.empty() ? 0 : job.processes.back().rank + size_t{1};
    return std::max({listed, job.missing_ranks.empty() ? 0 : job.missing_ranks.back().last + size_t{1},
                     job.unlisted_processes == 0 ? 0 : job.process_count()});
}

// Descriptor calls, and streams where they meet the kernel.
Flow kernel_flow(const Totals& totals, Direction direction);
// The sum over all files.
Cost cost_of_files(const Job& job);
Tally metadata_of(const Totals& totals);

} // namespace iogauge::analysis
