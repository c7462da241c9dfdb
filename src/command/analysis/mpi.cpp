#include "command/analysis/mpi.hpp"

#include "command/analysis/job.hpp"

namespace iogauge::analysis {
namespace {

template <class Wanted>
uint64_t time_in(const recording::MpiData& data, Wanted wanted) {
    uint64_t sum = 0;
    for (const auto& [function, calls] : data.calls)
        sum += wanted(mpi_functions()[function].kind) ? calls.time : 0;
    return sum;
}

uint64_t io_outside_mpi(const Totals& totals) {
    uint64_t sum = totals.syncs.time + metadata_of(totals).time;
    for (const Direction direction : directions)
        sum += kernel_flow(totals, direction).whole_time();
    return excess(sum, totals.time_inside_mpi);
}

void include(OverRanks& over, uint64_t value, bool first) {
    over.sum += value;
    over.least = first ? value : std::min(over.least, value);
    over.most = std::max(over.most, value);
}

} // namespace

std::optional<uint32_t> mpi_function_named(std::string_view name) {
    const auto functions = mpi_functions();
    const auto found = std::find_if(functions.begin(), functions.end(), [&](auto& it) { return it.name == name; });
    return found == functions.end() ? std::nullopt : std::optional<uint32_t>(found - functions.begin());
}

MpiRank make_mpi_rank(int rank, recording::MpiData data, const Totals& totals, const Timebase& timebase,
                      uint64_t lifetime) {
    for (auto* by_function : {&data.calls, &data.left_out})
        for (auto& [function, calls] : *by_function)
            calls.time = timebase.duration(calls.time);
    data.process.run = timebase.moments(data.process.run);
    const TimeSplit split{lifetime != 0 ? std::optional(lifetime) : std::nullopt,
                          time_in(data, [](MpiKind kind) { return kind != MpiKind::io; }),
                          time_in(data, [](MpiKind kind) { return kind == MpiKind::io; }) + io_outside_mpi(totals)};
    const size_t processes = (data.process.flags & MpiProcess::initialised) != 0 ? 1 : 0;
    const Ticks run_end = data.process.run.end;
    return {rank, false, false, std::move(data), split, processes, false, run_end};
}

std::optional<uint64_t> MpiRank::compute_time() const {
    if (!split.elapsed || !data.calls_under_way.empty() || data.threads > 1)
        return std::nullopt;
    return excess(*split.elapsed, split.mpi + split.io);
}

std::optional<uint64_t> MpiRank::useful_time() const {
    const uint64_t run = data.process.run.length();
    if (!has(MpiProcess::finalised) || run == 0 || data.threads > 1 || overlapping)
        return std::nullopt;
    return excess(run, time_in(data, [](MpiKind kind) { return kind != MpiKind::init && kind != MpiKind::finalize; }));
}

uint64_t MpiRank::own_io_time() const {
    return excess(split.io, time_in(data, [](MpiKind kind) { return kind == MpiKind::io; }));
}

void MpiRank::add(const MpiRank& other) {
    for (const auto& [function, calls] : other.data.calls)
        add_sums(data.calls[function], calls);
    for (const auto& [function, calls] : other.data.left_out)
        add_sums(data.left_out[function], calls);
    for (const auto& [receiver, peer] : other.data.peers)
        add_sums(data.peers[receiver], peer);
    add_sums(data.message_sizes, other.data.message_sizes);
    data.calls_under_way.insert(data.calls_under_way.end(), other.data.calls_under_way.begin(),
                                other.data.calls_under_way.end());
    running |= other.running;
    data.threads = std::max(data.threads, other.data.threads);
    overlapping |=
        processes != 0 && other.processes != 0 && (last_run_end == 0 || other.data.process.run.start < last_run_end);
    processes += other.processes;
    last_run_end = std::max(last_run_end, other.last_run_end);
    const bool adds_up = split.elapsed && other.split.elapsed && !overlapping;
    split = {adds_up ? std::optional(*split.elapsed + *other.split.elapsed) : std::nullopt, split.mpi + other.split.mpi,
             split.io + other.split.io};

    // Jobs that ran one after another: their runs add up, and all must have been finalised.
    const bool unfinished = (has(MpiProcess::initialised) && !has(MpiProcess::finalised)) ||
                            (other.has(MpiProcess::initialised) && !other.has(MpiProcess::finalised));
    data.process.flags =
        (data.process.flags | other.data.process.flags) & ~uint64_t{unfinished ? MpiProcess::finalised : 0UL};
    data.process.run = {0, data.process.run.length() + other.data.process.run.length()};
}

std::vector<MpiFunctionRow> functions_over_ranks(std::span<const MpiRank> ranks, Phases phases) {
    std::vector<MpiFunctionRow> rows(mpi_functions().size());
    std::vector<size_t> callers(rows.size());
    for (const MpiRank& rank : ranks) {
        for (auto [function, calls] : rank.data.calls) {
            if (phases == Phases::chosen_by_pcontrol && rank.data.left_out.contains(function))
                take_sums(calls, rank.data.left_out.at(function));
            MpiFunctionRow& row = rows[function];
            const bool first = callers[function]++ == 0;
            include(row.calls, calls.calls, first);
            include(row.time, calls.time, first);
            for (const Direction direction : directions)
                include(row.bytes[direction], calls.bytes[direction], first);
        }
    }
    for (size_t function = 0; function < rows.size(); ++function) {
        MpiFunctionRow& row = rows[function];
        row.function = &mpi_functions()[function];
        for (OverRanks* over : {&row.calls, &row.time, &row.bytes[reading], &row.bytes[writing]}) {
            over->least = callers[function] == ranks.size() ? over->least : 0;
            over->mean = static_cast<double>(over->sum) / static_cast<double>(ranks.size());
        }
    }
    std::erase_if(rows, [](const MpiFunctionRow& row) { return row.calls.sum == 0; });
    std::stable_sort(rows.begin(), rows.end(), [](const MpiFunctionRow& a, const MpiFunctionRow& b) {
        return std::tie(a.time.sum, a.calls.sum) > std::tie(b.time.sum, b.calls.sum);
    });
    return rows;
}

uint64_t calls_left_out(std::span<const MpiRank> ranks) {
    uint64_t sum = 0;
    for (const MpiRank& rank : ranks)
        for (const auto& [function, calls] : rank.data.left_out)
            sum += calls.calls;
    return sum;
}

SizeHistogram message_sizes_of(std::span<const MpiRank> ranks) {
    SizeHistogram sizes{};
    for (const MpiRank& rank : ranks)
        add_sums(sizes, rank.data.message_sizes);
    return sizes;
}

std::optional<Efficiencies> efficiencies_of(const Job& job) {
    if (!job.missing_ranks.empty() || !job.is_timed())
        return std::nullopt;
    const std::span ranks(job.mpi);
    OverRanks useful;
    uint64_t run_time = 0;
    for (const MpiRank& rank : ranks) {
        const auto own = rank.useful_time();
        if (!own || rank.data.process.size > std::ssize(ranks))
            return std::nullopt;
        include(useful, *own, &rank == ranks.data());
        run_time = std::max(run_time, rank.data.process.run.length());
    }
    if (useful.most == 0)
        return std::nullopt;
    const auto most = static_cast<double>(useful.most);
    const double balance = static_cast<double>(useful.sum) / static_cast<double>(ranks.size()) / most;
    const double communication = most / static_cast<double>(run_time);
    return Efficiencies{balance, communication, balance * communication};
}

} // namespace iogauge::analysis
