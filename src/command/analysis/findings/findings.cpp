#include "command/analysis/findings/findings.hpp"

#include "command/analysis/findings/rules.hpp"
#include "command/analysis/findings/symptoms.hpp"
#include "command/analysis/human.hpp"
#include "command/analysis/path_kinds.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

bool has_much_unseen_io(const Job& job) {
    if (job.command_unmeasured || (job.notes & (recording::used_io_uring | recording::aio_unseen)) != 0)
        return true;
    constexpr uint64_t least_mapped = 64 << 20;
    const auto [read, written] = job.totals.kernel_bytes();
    uint64_t mapped = job.totals.mapped_bytes;
    for (const FileRow& row : job.files)
        if (row.cost.mapped_bytes != 0 && is_system_file(row.path))
            mapped = excess(mapped, row.cost.mapped_bytes);
    if (mapped > std::max(least_mapped, read + written))
        return true;
    // How long unseen calls took is unknown. A helper such as ldconfig moves too little for that to matter.
    constexpr uint64_t too_little_to_matter = 256 << 10;
    uint64_t unseen = 0;
    for (const Bypass& bypass : job.bypasses)
        unseen += bypass.bytes[reading] + bypass.bytes[writing];
    return unseen > std::min(too_little_to_matter, (read + written) / 10);
}

// The time that a rank spent communicating, on average.
uint64_t mean_mpi_time(const Job& job) {
    uint64_t sum = 0;
    for (const MpiRank& rank : job.mpi) {
        const auto useful = rank.useful_time();
        const uint64_t in_files = excess(rank.split.io, rank.own_io_time());
        sum += useful ? excess(rank.data.process.run.length(), *useful + in_files) : 0;
    }
    return job.mpi.size() < 2 ? 0 : sum / job.mpi.size();
}

uint64_t most_unjudged_time(const Job& job) {
    uint64_t most = 0;
    if (job.symptoms)
        for (const Lane& lane : job.symptoms->lanes)
            most = std::max(most, lane.unjudged_time);
    return most;
}

// Why findings may be missing. Empty if there is no reason to think so.
std::string blind_spot(const Job& job, uint64_t run) {
    if (!job.elapsed)
        return "the run's length is unknown";
    if (has_much_unseen_io(job))
        return "much of the I/O was not seen";
    if (job.has_skipped_io)
        return "the log holds I/O in a module that was skipped";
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
    if (const uint64_t in_mpi = mean_mpi_time(job); !job.waits && is_worth_raising(in_mpi, run) && in_mpi > run / 10)
        return fmt::format(
            "the ranks spent {:.0f}% of the run in MPI, and only a trace (--level log) shows whether they were waiting",
            100 * std::min(ratio(in_mpi, run), 1.0));
    const auto is_timed = [](const MpiRank& rank) { return rank.useful_time().has_value(); };
    if (job.mpi.size() > 1 && !job.waits && !std::ranges::all_of(job.mpi, is_timed))
        return "load balance needs each rank timed, in one thread, from MPI_Init to MPI_Finalize";
    if (const uint64_t unjudged = most_unjudged_time(job); is_worth_raising(unjudged, run))
        return fmt::format(
            "{} in calls such as unlink, mkdir and flock is not judged, since a recording of this version does not "
            "tell slow storage from waits for locks",
            human_time(unjudged));
    return {};
}

std::string headline_of(const Job& job, std::span<const Finding> all, const std::string& blind_spot, uint64_t run) {
    const size_t findings = all.size();
    if (findings == 0 && !blind_spot.empty())
        return fmt::format("No findings, but the run cannot be called healthy: {}.", blind_spot);
    if (findings == 0)
        return !job.symptoms
                   ? "The run's MPI is healthy: no known pattern costs enough to matter. Its I/O is not judged."
               : job.mpi.empty() && job.symptoms->mpi_ranks > 1
                   ? "The run's I/O is healthy: no known pattern costs enough to matter. Its MPI is not judged."
                   : "The run is healthy: no known pattern costs enough to matter.";
    std::string headline = fmt::format("{} finding{}", findings, findings == 1 ? "" : "s, by the time at stake");
    if (findings == 1 && !all[0].is_waste)
        headline =
            fmt::format("I/O took {:.0f}% of this run, and no known pattern wastes that time", 100 * all[0].share);
    if (job.source != recording::Source::replacement)
        headline += "; trapping inflates the times";
    if (!job.elapsed)
        return fmt::format("{}; the run's length is unknown, so shares are of its first {}.", headline,
                           human_time(run));
    return blind_spot.empty() ? headline + "." : fmt::format("{}; there may be more: {}.", headline, blind_spot);
}

} // namespace

LoadOptions for_findings(LoadOptions options) {
    options.sites = options.waits = options.symptoms = true;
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

    std::vector<Finding> findings = io_findings(job, run);
    std::ranges::move(mpi_findings(job, run, findings), std::back_inserter(findings));
    for (Finding& finding : findings)
        finding.share = ratio(finding.time, run);
    std::ranges::stable_sort(findings, std::greater{}, &Finding::time);

    const std::string unknown = blind_spot(job, run);
    const Health health = !findings.empty() ? Health::ailing : unknown.empty() ? Health::healthy : Health::unknown;
    std::string headline = headline_of(job, findings, unknown, run);
    return {std::move(findings), std::move(headline), health};
}

} // namespace iogauge::analysis
