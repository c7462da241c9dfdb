// What was run, and how it and its processes ended.
#pragma once

#include "command/load/reader.hpp"

#include <filesystem>
#include <optional>

namespace iogauge::analysis {

enum class Fate : uint8_t {
    exited,
    immediate_exit,
    signalled,
    unmeasured_exec, // It became a program that left no recording.
    became_launcher,
    detached,
    running,
    collected_early,
    unknown,
    untold, // The input's format does not say how processes end.
};

using recording::SchedulerJob;

// As the kernel counted them. Each may be unknown.
struct ResourceUse {
    std::optional<uint64_t> cpu_time = {};
    uint64_t kernel_time = 0; // the part of `cpu_time` in the kernel
    std::optional<uint64_t> major_faults = {};
    std::optional<uint64_t> peak_memory = {};
    ByDirection<std::optional<uint64_t>> storage_bytes = {};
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
    std::optional<int> parent = {};
    std::vector<std::string> command = {};
    std::optional<uint64_t> start = {};
    std::optional<uint64_t> elapsed = {};
    ResourceUse use = {};
    std::optional<ByDirection<uint64_t>> unseen = {};
    Totals totals;
    // Its share of the files that all ranks used is unknown and not in `totals`, so ranks cannot be compared by them.
    bool lacks_shared_files = false;
    bool called_mpi = false;
    uint64_t pipe_time = 0;                // in calls on pipes, sockets and terminals
    std::optional<size_t> parent_row = {}; // its nearest ancestor among the job's processes
};

struct JobDescription {
    std::filesystem::path directory;
    std::string origin = "iogauge"; // the format that it was read from: only to be shown
    std::vector<std::string> command;
    std::vector<recording::Mount> mounts;
    recording::Source source = recording::Source::replacement;
    Level level = Level::time;
    int64_t start_realtime_ns = 0;
    std::optional<uint64_t> elapsed;
    std::optional<uint64_t> summed_lives; // of the processes of several logs, which do not say how long each ran
    uint64_t mpiio_time_above_posix = 0;  // in a Darshan log, whose totals hold only the calls beneath MPI-IO
    uint64_t time_between_inputs = 0;     // the part of `elapsed` in which none of several inputs ran
    Fate fate = Fate::unknown;
    int code = 0;
    SchedulerJob scheduler;
    std::optional<uint32_t> user_id;
    ResourceUse use;
    bool has_chosen_level = false; // If unset, `level` is only the nearest to what the input holds.
    std::vector<std::pair<std::string, std::string>> labels; // what else the input says of the job

    [[nodiscard]] std::optional<uint64_t> running_time() const {
        return elapsed ? std::optional(*elapsed - std::min(*elapsed, time_between_inputs)) : std::nullopt;
    }
    [[nodiscard]] bool is_timed() const { return level >= Level::time; }
    // A job counts as trapped if any part of it was, since the times of that part are too long.
    void add_source(recording::Source more) { source = more == recording::Source::replacement ? source : more; }
};

} // namespace iogauge::analysis
