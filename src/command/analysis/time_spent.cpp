#include "command/analysis/time_spent.hpp"

namespace iogauge::analysis {
namespace {

// What is known of one process or rank. All but its life are summed over threads.
struct Life {
    uint64_t length = 0;
    uint64_t io = 0;
    uint64_t mpi = 0;
    uint64_t pipes = 0;
    std::optional<uint64_t> computing = {};
    uint64_t with_children = 0; // how long it had a child running
};

TimeSpent divide(Life life) {
    // The kernel only samples its own part of the processor time, so computing may seem to overlap the calls a little.
    const uint64_t outside_calls = excess(life.length, life.io + life.mpi);
    if (life.computing && *life.computing <= outside_calls + life.io / 4)
        life.computing = std::min(*life.computing, outside_calls);
    // Threads that work at the same time can fill a life more than once. The parts then keep their proportions.
    const uint64_t busy = life.io + life.mpi + life.computing.value_or(0);
    const double scale = busy > life.length ? ratio(life.length, busy) : 1;
    TimeSpent spent{scaled(life.computing.value_or(0), scale), scaled(life.io, scale), scaled(life.mpi, scale)};
    // A parent that waits for its children adds nothing to the time that they take.
    const uint64_t rest = excess(life.length, busy + life.with_children);
    spent.on_pipes = std::min(life.pipes, rest);
    spent.waiting = life.computing ? rest : spent.on_pipes;
    spent.unknown = rest - spent.waiting;
    return spent;
}

// The kernel's work for I/O calls is part of those calls.
std::optional<uint64_t> computing_time(const ProcessRow& process) {
    if (!process.use.cpu_time)
        return std::nullopt;
    const uint64_t in_calls = sum_of(operations_in(process.totals), is_io).time;
    return excess(*process.use.cpu_time, std::min(process.use.kernel_time, in_calls));
}

// A rank that waits in MPI usually keeps its processor busy, so its processor time is only an upper limit.
Life life_of(const MpiRank& rank, std::span<const ProcessRow> processes, uint64_t job_length) {
    Life life{rank.split.elapsed.value_or(job_length), rank.split.io, rank.mpi_time().value_or(0)};
    std::optional<uint64_t> cpu_time = 0;
    for (const ProcessRow& process : processes) {
        if (!process.called_mpi && processes.size() > 1)
            continue;
        life.io = excess(life.io, process.pipe_time);
        life.pipes += process.pipe_time + process.totals.waits.time;
        cpu_time = cpu_time && process.use.cpu_time ? std::optional(*cpu_time + *process.use.cpu_time) : std::nullopt;
    }
    if (rank.compute_time() && rank.mpi_time())
        life.computing = std::min(*rank.compute_time(), cpu_time.value_or(UINT64_MAX));
    return life;
}

} // namespace

std::vector<uint64_t> times_with_children(const Job& job) {
    std::vector<std::pair<size_t, Interval>> children;
    for (const ProcessRow& process : job.processes)
        if (process.parent_row && process.start && process.elapsed)
            children.push_back({*process.parent_row, {*process.start, *process.start + *process.elapsed}});
    std::ranges::sort(children, {}, [](const auto& child) { return child.second.start; });
    std::vector<uint64_t> times(job.processes.size());
    std::vector<uint64_t> covered_to(job.processes.size());
    for (const auto& [parent, life] : children) {
        times[parent] += excess(life.end, std::max(life.start, covered_to[parent]));
        covered_to[parent] = std::max(covered_to[parent], life.end);
    }
    return times;
}

TimeSpent time_spent(const Job& job, const MpiRank& rank, uint64_t length) {
    const auto first = std::ranges::lower_bound(job.processes, rank.rank, {}, &ProcessRow::rank);
    const auto last = std::ranges::upper_bound(job.processes, rank.rank, {}, &ProcessRow::rank);
    return divide(life_of(rank, {first, last}, length));
}

TimeSpent time_spent(const ProcessRow& process, uint64_t length, uint64_t with_children) {
    return divide({length, file_time(process.totals, process.pipe_time), 0,
                   process.pipe_time + process.totals.waits.time, computing_time(process), with_children});
}

uint64_t file_time(const Totals& totals, uint64_t pipe_time) {
    return excess(sum_of(operations_in(totals), is_io).time, pipe_time + totals.locks.time);
}

std::optional<TimeSpent> time_spent(const Job& job) {
    const auto length = job.running_time();
    if (!job.is_timed() || !length || job.processes.empty())
        return std::nullopt;
    // Such a log says neither how long each process ran nor, for shared files, what each did.
    if (job.mpi.empty() && !job.holds.failures_and_closes)
        return divide({job.summed_lives.value_or(*length * job.process_count()),
                       file_time(job.totals, 0) + job.mpiio_time_above_posix});

    TimeSpent spent;
    for (const MpiRank& rank : job.mpi)
        add_sums(spent, time_spent(job, rank, *length));
    const std::vector<uint64_t> with_children = times_with_children(job);
    for (const ProcessRow& process : job.processes) {
        if (std::ranges::binary_search(job.mpi, process.rank, {}, &MpiRank::rank))
            continue;
        const uint64_t life = process.elapsed.value_or(excess(*length, process.start.value_or(0)));
        add_sums(spent, time_spent(process, life, with_children[&process - job.processes.data()]));
    }
    return spent;
}

} // namespace iogauge::analysis
