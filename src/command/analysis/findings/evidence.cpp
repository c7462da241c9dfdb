#include "command/analysis/findings/evidence.hpp"

#include "command/analysis/human.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

std::string lookups_text(const Amounts& amounts, std::string_view others_name) {
    const uint64_t others = excess(amounts.calls, amounts.baseline);
    const std::string opens = human_count(amounts.baseline) + (amounts.baseline == 1 ? " open" : " opens");
    return others == 0
               ? opens
               : fmt::format("{}{} {}", amounts.baseline == 0 ? "" : opens + " and ", human_count(others), others_name);
}

bool site_fits(const CallSiteRow& site, Pattern pattern, const Symptom& symptom) {
    const auto does = [&](std::string_view operation) {
        return site.activity == operation ||
               (site.activity.starts_with("MPI_File_") && site.activity.find(operation) != std::string::npos);
    };
    if (pattern == Pattern::lock_waits)
        return does("lock");
    const bool looks_up = does("open") || std::ranges::any_of(io_operations, [&](IoOperation operation) {
                              return (operation == IoOperation::stat ||
                                      (operation >= IoOperation::other && operation != IoOperation::lock)) &&
                                     site.activity == io_operation_names[static_cast<size_t>(operation)];
                          });
    if (pattern == Pattern::failed_lookups)
        return looks_up && site.failures > site.calls / 2;
    if (is_of_lookups(pattern))
        return looks_up && site.failures <= site.calls / 2;
    if (!site.path.empty() && site.path != symptom.path)
        return false;
    return does(pattern == Pattern::frequent_syncs ? "sync" : symptom.in_file.direction == reading ? "read" : "write");
}

// Returns the source line to blame. For a pattern that consists of many calls it is the line that made the most calls,
// and for other patterns it is the line that took the most time.
std::optional<SourceLine> site_of(const Job& job, Pattern pattern, const Symptom& symptom) {
    const bool by_time = pattern == Pattern::plain_reads || pattern == Pattern::plain_writes ||
                         pattern == Pattern::straggler || pattern == Pattern::rereading ||
                         pattern == Pattern::lock_waits || pattern == Pattern::collective ||
                         pattern == Pattern::stalled_lookups;
    const bool any_file = is_of_lookups(pattern) && pattern != Pattern::stalled_lookups;
    using Weight = std::pair<bool, uint64_t>; // a line known to use the file comes first
    std::map<std::tuple<std::string_view, uint32_t, std::string_view>, Weight> weights;
    std::optional<SourceLine> heaviest;
    Weight most;
    for (const CallSiteRow& site : job.sites) {
        if ((site.rank != several_ranks && site.rank != symptom.rank) || site.place.file.empty() ||
            !site_fits(site, pattern, symptom))
            continue;
        Weight& weight = weights[{site.place.file, site.place.line, site.place.function}];
        weight.first |= !any_file && !site.path.empty();
        weight.second += by_time ? site.time : site.calls;
        if (weight > most) {
            most = weight;
            heaviest = site.place;
        }
    }
    return heaviest;
}

} // namespace

Finding finding_at(const Job& job, Pattern pattern, const Symptom& symptom, const Lane& lane) {
    Finding finding;
    if (job.symptoms->mpi_ranks > 1 || job.processes.size() > 1)
        finding.rank = symptom.rank;
    finding.program = symptom.program;
    finding.is_of_mpi_rank = lane.is_mpi;
    finding.path = symptom.path;
    finding.files = symptom.amounts.files;
    finding.site = site_of(job, pattern, symptom);
    return finding;
}

std::string transfers_text(uint64_t reads, uint64_t writes, std::string_view adjective) {
    const auto counted = [&](uint64_t count, std::string_view noun) {
        return fmt::format("{} {}{}{}", human_count(count), adjective, noun, count == 1 ? "" : "s");
    };
    if (reads == 0 || writes == 0)
        return reads == 0 ? counted(writes, "write") : counted(reads, "read");
    return counted(reads, "read") + " and " + counted(writes, "write");
}

std::string evidence_of(Pattern pattern, const Symptom& symptom, const Lane& lane) {
    const Amounts& amounts = symptom.amounts;
    const std::string calls = human_count(amounts.calls);
    const std::string mean = human_bytes((amounts.bytes + amounts.calls / 2) / std::max<uint64_t>(amounts.calls, 1));
    const std::string transfers = transfers_text(amounts.reads, excess(amounts.calls, amounts.reads),
                                                 pattern == Pattern::independent_mpiio ? "independent " : "");
    const std::string took = human_time(amounts.spent) + (lane.has_threads ? ", summed over threads" : "");
    switch (pattern) {
    case Pattern::random_access:
        return fmt::format("{} of {} on average, mostly at scattered offsets, took {}.", transfers, mean, took);
    case Pattern::strided_access:
        return fmt::format("{} of {} on average, with gaps of {} between them, took {}.", transfers, mean,
                           human_bytes(symptom.in_file.gap), took);
    case Pattern::rereading:
        return fmt::format("{} were read where there are at most {}, so each byte {} times. That took {}.",
                           human_bytes(amounts.bytes), human_bytes(amounts.baseline),
                           human_count(std::llround(ratio(amounts.bytes, amounts.baseline))), took);
    case Pattern::frequent_syncs:
        return fmt::format("{} syncs, one for every {} written, took {}.", calls, mean, took);
    case Pattern::independent_mpiio:
        return fmt::format("{} of {} on average, in a file that the ranks opened together, took {}.", transfers, mean,
                           took);
    case Pattern::metadata_storm:
        return fmt::format("{}, with the closes, took {}.",
                           lookups_text(amounts, "calls such as stat, mkdir and unlink"), took);
    case Pattern::imports:
    case Pattern::stalled_lookups:
        return fmt::format("{}, with the closes, took {}.", lookups_text(amounts, "calls of stat"), took);
    case Pattern::failed_lookups:
        return fmt::format("{} failed, which took about {}.", lookups_text(amounts, "calls such as stat and access"),
                           took);
    case Pattern::lock_waits:
        return fmt::format("{} {} on locks took {}.", calls, amounts.calls == 1 ? "call" : "calls", took);
    default:
        return fmt::format("{} of {} on average took {}.", transfers, mean, took);
    }
}

} // namespace iogauge::analysis
