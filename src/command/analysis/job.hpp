// A whole recording, merged: what every report is made from. Times are in nanoseconds, moments since the job's start.
#pragma once

#include "command/analysis/coverage.hpp"
#include "command/analysis/heat_map.hpp"
#include "command/analysis/mpi.hpp"
#include "command/analysis/packed_detail.hpp"
#include "command/analysis/regions/regions.hpp"
#include "command/analysis/sites/sites.hpp"
#include "command/analysis/trace/waits.hpp"
#include "command/analysis/trace_stops.hpp"

#include <deque>
#include <memory>
#include <optional>
#include <set>

namespace iogauge::analysis {

// What reached the kernel, whichever interface it came through.
struct Cost {
    ByDirection<uint64_t> bytes{};
    ByDirection<uint64_t> calls{};
    uint64_t opens = 0;
    uint64_t time = 0;
    uint64_t mapped_bytes = 0;
    // Opened by a process that used io_uring, so `bytes` and `calls` are only what else was seen.
    bool maybe_io_uring = false;

    Cost& operator+=(const Cost& other);
};

inline constexpr int several_ranks = -1;

struct FileRow {
    std::string path;
    int rank = several_ranks;
    bool nameless = false; // the row of all pipes, say
    Cost cost;
    PackedDetail detail; // only on request
};

enum class Fate : uint8_t {
    exited,
    immediate_exit,
    signalled,
    unmeasured_exec, // became a program that left no recording
    became_launcher,
    detached,
    running,
    collected_early,
    unknown,
    untold, // the input's format has no place for it
};

// One process, through all its execs.
struct ProcessRow {
    int rank = 0;
    int pid = 0;
    std::string host;
    std::string program;
    Fate fate = Fate::unknown;
    int code = 0; // the exit status or signal
    bool is_the_command = false;
    Totals totals;
    // Its share of the files that all ranks used is unknown and not in `totals`, so ranks cannot be compared by them.
    bool lacks_shared_files = false;
};

struct UnseenBytes {
    ByDirection<uint64_t> kernel{};
    ByDirection<uint64_t> unseen{};
    bool more_than_the_loaders = false;
};

struct RankRange {
    int first;
    int last;
};

struct PartialLayers {
    std::set<IoLayer> counters;
    std::set<IoLayer> traces;
};

struct Symptoms;

struct Job {
    std::filesystem::path directory;
    std::string origin = "iogauge"; // the format that it was read from: only to be shown
    std::vector<std::string> command;
    std::vector<recording::Mount> mounts;
    recording::Source source = recording::Source::replacement;
    Level level = Level::time;
    int64_t start_realtime_ns = 0;
    std::optional<uint64_t> elapsed;
    Fate fate = Fate::unknown;
    int code = 0;
    bool command_unmeasured = false;

    Coverage holds;
    bool has_chosen_level = false; // else `level` is only the nearest to what the input holds
    bool expects_kernel_account = false;
    bool is_partial = false;                     // its writer left records out, or was killed
    std::optional<PartialLayers> partial_layers; // if the input flags them itself

    std::vector<ProcessRow> processes; // by rank
    Totals totals;
    std::deque<FileRow> files; // costliest first
    std::vector<MpiRank> mpi;  // by rank
    std::vector<RegionRow> regions;
    std::vector<CallSiteRow> sites;           // only on request
    HeatMap heat;                             // only on request
    std::optional<std::vector<Wait>> waits;   // only on request, and from a trace
    std::shared_ptr<const Symptoms> symptoms; // only on request
    std::vector<RankRange> missing_ranks;
    size_t launcher_programs = 0; // mpirun and its helpers, whose I/O is left out
    std::optional<UnseenBytes> unseen;
    uint64_t notes = 0; // recording::Note
    uint64_t uncounted_calls = 0;
    uint64_t spilled_processes = 0;
    bool has_untied_calls = false; // the row of other files has no other cause
    size_t unlisted_processes = 0; // of a huge job: those of which nothing is known have no row
    bool heat_is_estimated = false;
    std::vector<std::pair<std::string, std::string>> labels; // what else the input says of the job, such as its id
    std::vector<std::string> remarks; // what else its reader found missing or doubtful, as plain sentences

    std::vector<std::string> errors;  // one for each file, or part of one, that could not be read
    size_t unread_files = 0;          // of those, the whole files
    std::vector<std::string> unbegun; // one for each that is empty

    // No file at all could be read.
    [[nodiscard]] bool is_empty() const { return command.empty(); }
    [[nodiscard]] const std::string& why_empty() const { return errors.empty() ? unbegun.at(0) : errors.front(); }
    [[nodiscard]] bool has_counts() const { return holds.io && (!processes.empty() || spilled_processes != 0); }
    [[nodiscard]] bool lacks_processes() const { return !errors.empty() || !unbegun.empty() || !missing_ranks.empty(); }
    [[nodiscard]] bool has_process_that(Fate end) const {
        return std::ranges::find(processes, end, &ProcessRow::fate) != processes.end();
    }
    [[nodiscard]] size_t process_count() const { return processes.size() + unlisted_processes; }
    [[nodiscard]] bool is_timed() const { return level >= Level::time; }
};

struct LoadOptions {
    bool per_rank = false;
    bool details = false;
    bool sites = false;
    bool heat = false;
    bool heat_as_binned = false; // in columns no finer than the input's bins, each of which stays whole
    bool waits = false;
    bool symptoms = false;
    std::function<void(size_t done, size_t all)> progress = {};
};

// Throws if `input` is no recording at all. A file in it that cannot be read is listed in `errors`.
Job load_job(const std::filesystem::path& input, const LoadOptions& options);

// With those that left no data.
inline size_t rank_count(const Job& job) {
    const size_t listed = job.processes.empty() ? 0 : job.processes.back().rank + size_t{1};
    return std::max({listed, job.missing_ranks.empty() ? 0 : job.missing_ranks.back().last + size_t{1},
                     job.unlisted_processes == 0 ? 0 : job.process_count()});
}

inline uint64_t excess(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

// Descriptor calls, and streams where they meet the kernel.
Flow kernel_flow(const Totals& totals, Direction direction);
Tally metadata_of(const Totals& totals);

} // namespace iogauge::analysis
