#include "command/analysis/findings/findings.hpp"

#include "command/analysis/critical_path.hpp"
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"
#include "command/analysis/path_kinds.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

// The bytes of the job's own files that may have come through mappings, in page faults that were not timed.
uint64_t own_mapped_bytes(const Job& job) {
    if (job.holds.faults && (job.notes & recording::faults_lost) == 0)
        return 0;
    if (job.holds.brought_in && (job.notes & recording::mappings_unsure) == 0) {
        uint64_t brought_in = 0;
        for (const FileRow& row : job.files)
            brought_in += row.cost.brought_in != 0 && !is_system_file(row.path) ? row.cost.brought_in : 0;
        return brought_in;
    }
    uint64_t mapped = job.totals.mapped_bytes;
    for (const FileRow& row : job.files)
        if (row.cost.mapped_bytes != 0 && is_system_file(row.path))
            mapped = excess(mapped, row.cost.mapped_bytes);
    return mapped;
}

bool has_much_mapped_io(const Job& job) {
    constexpr uint64_t least_mapped = 64 << 20;
    const auto [read, written] = job.totals.kernel_bytes();
    return own_mapped_bytes(job) > std::max(least_mapped, read + written);
}

bool has_much_unseen_io(const Job& job) {
    if (job.command_unmeasured || (job.notes & (recording::io_uring_unseen | recording::aio_unseen)) != 0)
        return true;
    if (has_much_mapped_io(job))
        return true;
    const auto [read, written] = job.totals.kernel_bytes();
    // How long unseen calls took is unknown. A helper such as ldconfig moves too little for that to matter.
    constexpr uint64_t too_little_to_matter = 256 << 10;
    uint64_t unseen = 0;
    for (const Bypass& bypass : job.bypasses)
        unseen += bypass.bytes[reading] + bypass.bytes[writing];
    return unseen > std::min(too_little_to_matter, (read + written) / 10);
}

uint64_t mean_communication_time(const Job& job) {
    uint64_t sum = 0;
    for (const MpiRank& rank : job.mpi)
        sum += rank.useful_time() ? communication_time(rank) : 0;
    return job.mpi.size() < 2 ? 0 : sum / job.mpi.size();
}

// Why findings may be missing. Empty if there is no reason to think so.
std::string blind_spot(const Job& job, const TimeSpent& spent, uint64_t run) {
    if (!job.elapsed)
        return "the run's length is unknown";
    if (has_much_mapped_io(job))
        return "much of the I/O went through mappings, whose page faults only `iogauge run --faults` times";
    if (has_much_unseen_io(job))
        return "much of the I/O was not seen";
    if (job.has_skipped_io)
        return "the log holds I/O in a module that was skipped";
    if (large_part.is_met(excess(spent.waiting, spent.on_pipes), run) && job.use.major_faults.value_or(1) != 0 &&
        own_mapped_bytes(job) >= large_call)
        return "it may have waited for the pages of mapped files, which only `iogauge run --faults` times";
    if ((job.notes & recording::mpi_unseen) != 0)
        return "its MPI calls were not seen";
    constexpr uint64_t losses = recording::detail_lost | recording::calls_lost | recording::stdio_unhooked;
    // If the kernel's totals are available, `has_much_unseen_io` has already judged the I/O of an unmeasured program.
    const bool lost_a_program = !job.unseen && job.has_process_that(Fate::unmeasured_exec);
    if (job.lacks_processes() || job.spilled_processes != 0 || job.uncounted_calls != 0 || (job.notes & losses) != 0 ||
        lost_a_program || job.is_partial)
        return "part of the job was not recorded";
    if (std::ranges::any_of(job.mpi, [](const MpiRank& rank) { return !rank.data.calls_under_way.empty(); }))
        return "a rank was last seen inside an MPI call, whose time is not counted";
    if (job.unchecked_processes != 0)
        return "a process could not be checked against the kernel's account";
    if (std::ranges::any_of(job.mpi, &MpiRank::lacks_calls))
        return "a rank's messages were logged, but not its MPI calls";
    if (!job.mpi.empty() && (job.notes & recording::trace_stopped) != 0)
        return "the trace stopped early, so later waits in MPI are unknown";
    if (!job.waits && large_part.is_met(mean_communication_time(job), run))
        return "only a trace (--level log) shows whether the ranks were waiting in MPI";
    const auto is_timed = [](const MpiRank& rank) { return rank.useful_time().has_value(); };
    if (job.mpi.size() > 1 && !job.waits && !std::ranges::all_of(job.mpi, is_timed))
        return "load balance needs each rank timed, in one thread, from MPI_Init to MPI_Finalize";
    return {};
}

std::string percent(uint64_t part, uint64_t whole) {
    return fmt::format("{:.0f}%", 100 * std::min(ratio(part, whole), 1.0));
}

// A Darshan log has only the time in I/O.
bool is_log(const Job& job) {
    return job.symptoms && job.mpi.empty() && !job.holds.failures_and_closes;
}

TimeSpent time_in_log(const Symptoms& symptoms, uint64_t run) {
    TimeSpent spent;
    for (const Lane& lane : symptoms.lanes)
        spent.io = std::max(spent.io, lane.own_io_time() + lane.time_in(is_of_collectives));
    spent.unknown = excess(run, spent.io);
    return spent;
}

std::string measured_text(const Job& job, const CriticalPath& path) {
    const TimeSpent& spent = path.spent;
    const uint64_t whole = spent.whole();
    std::string text =
        job.symptoms ? fmt::format("{} took {} of this run",
                                   job.has_skipped_io || has_much_unseen_io(job) ? "The I/O that was seen" : "I/O",
                                   percent(spent.io, whole))
                     : "";
    if (path.busiest_rank) {
        text += fmt::format(fmt::runtime(job.symptoms ? " and MPI {}" : "MPI took {} of this run"),
                            percent(spent.mpi, whole));
        if (const uint64_t ends = excess(spent.mpi, communication_time(*path.busiest_rank)); ends > whole / 10)
            text += fmt::format(" ({} to start and end)", percent(ends, whole));
    }
    if (std::max<uint64_t>(job.mpi.size(), job.symptoms ? job.symptoms->mpi_ranks : 0) > 1)
        text += " on the busiest rank";
    if (is_log(job) || spent.unknown > whole / 20)
        return text + ".";
    text += fmt::format("; {} was computing", percent(spent.computing, whole));
    if (spent.waiting > whole / 20)
        text += fmt::format(" and {} waiting", percent(spent.waiting, whole));
    return text + ".";
}

// What those libraries compute, as in decompression, is otherwise shown as the program's computing.
std::string datasets_text(const Job& job, const CriticalPath& path, uint64_t run) {
    uint64_t time = 0;
    for (const DatasetRow& row : job.datasets)
        time += time_on_path(job, path, row);
    return time < run / 10 ? ""
                           : fmt::format(" Calls of HDF5 and NetCDF, with their I/O, took {}.", percent(time, run));
}

std::string faults_text(const Job& job, uint64_t run) {
    const uint64_t time = job.fault_delay.time;
    return time < run / 10 ? ""
                           : fmt::format(" Page faults in mapped files, which count as waiting or computing, took {}.",
                                         percent(time, run));
}

std::string healthy_text(const Job& job, const TimeSpent& spent) {
    const bool lacks_mpi = job.symptoms && job.mpi.empty() && job.symptoms->mpi_ranks > 1;
    const char* reason =
        std::max(spent.io, spent.mpi) > spent.whole() / 10 ? ", since no thread spent long in those calls" : "";
    return !job.symptoms ? fmt::format("The run's MPI is healthy{}. Its I/O is not judged.", reason)
           : lacks_mpi   ? fmt::format("The run's I/O is healthy{}. Its MPI is not judged.", reason)
                         : fmt::format("The run is healthy{}.", reason);
}

std::string verdict_text(const Job& job, std::span<const Finding> findings, const std::string& blind_spot,
                         uint64_t run) {
    if (findings.empty())
        return fmt::format("No findings, but the run cannot be called healthy: {}.", blind_spot);
    const bool claims_saving =
        std::ranges::any_of(findings, [](const Finding& it) { return it.claim != Finding::Claim::spent; });
    std::string text = counted(findings.size(), "finding");
    if (!claims_saving)
        text += " about where the time went, with no known saving";
    else if (findings.size() > 1)
        text += ", by the time at stake";
    // Calls in patched code have their true times.
    const uint64_t io_time = sum_of(operations_in(job.totals), is_io).time;
    if (job.source != recording::Source::replacement && excess(io_time, job.totals.patched.time) > io_time / 10)
        text += "; trapping inflates the times";
    if (!job.elapsed)
        return fmt::format("{}; the run's length is unknown, so shares are of its first {}.", text, human_time(run));
    return blind_spot.empty() ? text + "." : fmt::format("{}; there may be more: {}.", text, blind_spot);
}

std::vector<Finding> io_findings(const Job& job, const CriticalPath& path, uint64_t run) {
    Inquiry inquiry{job, *job.symptoms, path, run};
    for (const auto find : {find_slow_ranks, find_patterns, find_dataset_patterns, find_uneven_ranks, find_narrow_files,
                            find_page_faults, find_io_bound})
        find(inquiry);
    return std::move(inquiry.findings);
}

} // namespace

LoadOptions for_findings(LoadOptions options) {
    options.sites = options.waits = options.symptoms = options.stripes = true;
    return options;
}

Verdict judge(const Job& job) {
    if (!job.is_timed())
        return {{}, "The run cannot be judged: findings need times, which --level time records."};
    if (!job.symptoms && std::ranges::all_of(job.mpi, &MpiRank::lacks_calls))
        return {{},
                "The run cannot be judged: that takes MPI calls, or I/O counted as in a recording or a Darshan log."};
    const uint64_t run = job.running_time().value_or(job.symptoms ? job.symptoms->last_moment : 0);
    if (run == 0)
        return {{}, "The run cannot be judged: its length is unknown."};

    CriticalPath path = critical_path(job, job.elapsed.value_or(run));
    if (is_log(job))
        path.spent = time_in_log(*job.symptoms, run);
    std::vector<Finding> findings = job.symptoms ? io_findings(job, path, run) : std::vector<Finding>{};
    if (path.busiest_rank)
        std::ranges::move(mpi_findings(job, run, *path.busiest_rank), std::back_inserter(findings));
    for (Finding& finding : findings)
        finding.share = ratio(finding.time, run);
    std::ranges::stable_sort(findings, std::greater{}, &Finding::time);

    const std::string unknown = blind_spot(job, path.spent, run);
    const Health health = !findings.empty() ? Health::ailing : unknown.empty() ? Health::healthy : Health::unknown;
    std::string judgement =
        health == Health::healthy ? healthy_text(job, path.spent) : verdict_text(job, findings, unknown, run);
    return {std::move(findings), std::move(judgement), health,
            path.spent.whole() != 0 ? measured_text(job, path) + datasets_text(job, path, run) + faults_text(job, run)
                                    : ""};
}

} // namespace iogauge::analysis
