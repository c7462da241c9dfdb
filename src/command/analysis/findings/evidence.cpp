#include "command/analysis/findings/evidence.hpp"

#include "command/analysis/human.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

std::string_view name_of(IoOperation operation) {
    return io_operation_names[static_cast<size_t>(operation)];
}

// Such as "3 opens and 6 other calls".
std::string calls_text(const Seen& seen, IoOperation costliest) {
    const uint64_t others = excess(seen.calls, seen.opens);
    if (others == 0)
        return counted(seen.opens, "open");
    const bool is_named = costliest != IoOperation::open && costliest != IoOperation::other && others > 1;
    const std::string such_as = is_named ? fmt::format(" such as {}", name_of(costliest)) : "";
    return seen.opens == 0
               ? counted(others, "call") + such_as
               : fmt::format("{} and {}{}", counted(seen.opens, "open"), counted(others, "other call"), such_as);
}

bool site_fits(const CallSiteRow& site, Pattern pattern, const Example& file) {
    const auto does = [&](std::string_view operation) {
        return site.activity == operation ||
               (site.activity.starts_with("MPI_File_") && site.activity.find(operation) != std::string::npos);
    };
    if (pattern == Pattern::repeated_views)
        return does("set_view");
    if (pattern == Pattern::failed_lookups)
        return site.family == StateFamily::io && site.failures > site.calls / 2 && !does("read") && !does("write");
    const bool is_any_file = pattern >= Pattern::many_small_files && pattern <= Pattern::slow_removal;
    const IoOperation operation = pattern == Pattern::many_small_files ? IoOperation::open : file.operation;
    return does(name_of(operation)) && site.failures <= site.calls / 2 &&
           (is_any_file || site.path.empty() || site.path == file.path);
}

std::string pattern_text(Pattern pattern, const Symptom& symptom) {
    const Seen& seen = symptom.seen;
    const Example& file = symptom.costliest;
    const auto mean_of = [&](uint64_t count) { return human_bytes(std::llround(ratio(seen.bytes, count))); };
    const std::string mean = mean_of(seen.calls);
    const std::string transfers = transfers_text(seen, file.is_mpiio ? "MPI-IO " : "");
    const std::string calls = calls_text(seen, seen.stat_time > seen.time / 2 ? IoOperation::stat : file.operation);
    const std::string took = human_time(seen.time) + (symptom.has_threads ? ", summed over threads" : "");
    switch (pattern) {
    case Pattern::random_access:
        return fmt::format("{} of {} on average, mostly {}, took {}.", transfers, mean,
                           file.is_stream ? "after a seek" : "at scattered offsets", took);
    case Pattern::strided_access:
        return fmt::format("{} of {} on average, with gaps of {} between them, took {}.", transfers, mean,
                           human_bytes(file.gap), took);
    case Pattern::rereading:
        return fmt::format("{} were read, of which at most {} are distinct, so each byte {} times. That took {}.",
                           human_bytes(seen.bytes), human_bytes(seen.distinct_bytes),
                           human_count(std::llround(ratio(seen.bytes, seen.distinct_bytes))), took);
    case Pattern::empty_reads:
        return fmt::format("{} of {} returned nothing. The reads took {}.", human_count(seen.empty_reads), transfers,
                           took);
    case Pattern::frequent_syncs:
        if (file.is_synchronous)
            return fmt::format(
                "{} of {} on average took {}. Each is also a sync, since the file was opened with O_SYNC or O_DSYNC.",
                transfers, mean, took);
        return fmt::format(
            "{}, one for every {} written, {}.{}", counted(seen.calls, "sync"), mean,
            seen.time != 0 ? "took " + took : "were timed with the writes",
            file.is_database
                ? " The same pages or files are written anew for each, so fewer syncs would save those calls too."
                : "");
    case Pattern::independent_mpiio:
        return fmt::format("{} of {} on average, in a file that the ranks opened together, took {}.",
                           transfers_text(seen, "independent "), mean, took);
    case Pattern::small_collectives:
        return fmt::format("{} of {} on average took {}.", transfers_text(seen, "collective "), mean, took);
    case Pattern::repeated_views:
        return fmt::format("{} of MPI_File_set_view took {}, with the opens and closes.",
                           counted(excess(seen.calls, seen.opens), "call"), took);
    case Pattern::many_small_files:
        return fmt::format("{} had {}, with {} moved for each. All calls on them took {}.", counted(seen.files, "file"),
                           counted(seen.opens, "open"), mean_of(seen.opens), took);
    case Pattern::imports:
        return fmt::format("{} on the interpreter's files and folders took {}.", calls, took);
    case Pattern::failed_lookups:
        return fmt::format("{} failed, which took about {}.", calls_text(seen, IoOperation::open), took);
    case Pattern::lock_waits:
        return fmt::format("{} on locks took {}.", counted(seen.calls, "call"), took);
    case Pattern::blocked_calls:
        if (file.seen.longest != 0)
            return fmt::format("Of {} that took {}, one alone took {}.", transfers_text(file.seen),
                               human_time(file.seen.time), human_time(file.seen.longest));
        return fmt::format("{} took {}.", calls, took);
    default:
        return is_of_transfers(pattern) ? fmt::format("{} of {} on average took {}.", transfers, mean, took)
                                        : fmt::format("{} took {}.", calls, took);
    }
}

} // namespace

std::string transfers_text(const Seen& seen, std::string_view adjective) {
    const uint64_t writes = excess(seen.calls, seen.reads);
    const std::string of_reads = counted(seen.reads, fmt::format("{}read", adjective));
    const std::string of_writes = counted(writes, fmt::format("{}write", adjective));
    return seen.reads == 0 ? of_writes : writes == 0 ? of_reads : of_reads + " and " + of_writes;
}

// A line's stacks are added up, and the costliest stack of the costliest line is returned.
const CallSiteRow* site_of(const Job& job, const Sighting& sighting) {
    const Symptom& symptom = sighting.symptom;
    const bool is_of_one_file = symptom.seen.files <= 1;
    using Weight = std::pair<bool, uint64_t>; // A line that is known to use the file comes first.
    std::map<std::tuple<std::string_view, uint32_t, std::string_view>, std::pair<Weight, const CallSiteRow*>> lines;
    const CallSiteRow* heaviest = nullptr;
    Weight most;
    for (const CallSiteRow& site : job.sites) {
        if ((site.rank != several_ranks && site.rank != symptom.rank) || site.place.file.empty() ||
            site.program != sighting.program || !site_fits(site, sighting.pattern, symptom.costliest))
            continue;
        auto& [weight, costliest] = lines[{site.place.file, site.place.line, site.place.function}];
        weight.first |= is_of_one_file && site.path == symptom.costliest.path;
        weight.second += site.time;
        costliest = costliest && costliest->time >= site.time ? costliest : &site;
        if (!heaviest || weight > most) {
            most = weight;
            heaviest = costliest;
        }
    }
    return heaviest;
}

Finding finding_at(const Job& job, const Sighting& sighting) {
    const Lane& lane = *sighting.lane;
    Finding finding;
    // A Darshan log merges the records of a file that all ranks used. An even share of those singles out no rank.
    const uint64_t even_share = job.symptoms->of_other_ranks.total(sighting.pattern).time;
    const bool is_of_any_rank = lane.is_mpi && even_share != 0 && lane.total(sighting.pattern).time <= even_share;
    if ((job.symptoms->mpi_ranks > 1 || job.processes.size() > 1) && !is_of_any_rank)
        finding.rank = lane.is_mpi ? lane.rank : sighting.symptom.rank;
    // A Darshan log has one program.
    const bool is_unnamed = sighting.program.empty() && !job.processes.empty();
    finding.program = std::filesystem::path(is_unnamed ? job.processes[0].program : sighting.program).filename();
    finding.is_of_mpi_rank = lane.is_mpi;
    finding.path = sighting.symptom.costliest.path;
    finding.files = finding.path.empty() ? 0 : std::max<uint64_t>(sighting.symptom.seen.files, 1);
    if (const CallSiteRow* site = site_of(job, sighting))
        finding.site = site->place;
    return finding;
}

std::string evidence_of(const Sighting& sighting) {
    const Symptom& symptom = sighting.symptom;
    std::string text = pattern_text(sighting.pattern, symptom);
    if (symptom.costliest.ranks > 1)
        text += " The figures of shared files are summed over all ranks.";
    if (!sighting.lane->is_mpi && symptom.runs > 1)
        text += fmt::format(" They come from {} runs of the program.", human_count(symptom.runs));
    if (symptom.costs && symptom.rough_stake == 0)
        text += fmt::format(" On this file system a {} costs {}, and its bytes move at {}/s.",
                            name_of(symptom.costliest.operation), human_time(scaled(1, symptom.costs->latency)),
                            human_bytes(scaled(1'000'000'000, 1 / symptom.costs->time_per_byte)));
    return text;
}

} // namespace iogauge::analysis
