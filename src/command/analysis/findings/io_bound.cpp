// The finding for a large part of the run that went to I/O, but that no other finding explains.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"
#include "command/analysis/mount_table.hpp"
#include "command/analysis/path_kinds.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

struct Unexplained {
    uint64_t time = 0;
    Sighting costliest = {};
};

Unexplained unexplained_in(const Inquiry& inquiry, const Lane& lane, uint64_t collective_limit) {
    // By the plain pattern of their kind.
    std::map<Pattern, Unexplained> kinds;
    std::map<Pattern, uint64_t> most;
    for (const auto& [key, symptom] : lane.symptoms) {
        const auto& [pattern, program] = key;
        if (pattern >= Pattern::all_reads || symptom.costliest.is_pipe)
            continue;
        const uint64_t time = symptom.time - (inquiry.explained.patterns.contains(key) ? symptom.explained_time() : 0);
        const Pattern kind = plain_kin_of(pattern);
        kinds[kind].time += time;
        if (time > most[kind] && symptom.costliest.seen.calls != 0) {
            most[kind] = time;
            kinds[kind].costliest = {&lane, pattern, program, symptom};
        }
    }
    const auto explained = inquiry.explained.transfer_time.find(&lane);
    uint64_t& transfers = kinds[Pattern::plain_transfers].time;
    transfers = excess(transfers, explained != inquiry.explained.transfer_time.end() ? explained->second : 0);
    uint64_t& collectives = kinds[Pattern::plain_collectives].time;
    const uint64_t waiting = excess(lane.time_in(is_of_collectives), collective_limit);
    collectives = excess(collectives, waiting + inquiry.explained.collective_time);

    Unexplained all;
    uint64_t largest = 0;
    for (const auto& [kind, rest] : kinds) {
        all.time += rest.time;
        if (rest.time > largest && rest.costliest.lane) {
            largest = rest.time;
            all.costliest = rest.costliest;
        }
    }
    return all.costliest.lane ? all : Unexplained{};
}

std::string file_system_text(const Job& job, std::string_view path) {
    const auto file = std::ranges::find(job.files, path, &FileRow::path);
    const recording::Mount* mount =
        file != job.files.end() && file->mount ? &job.mounts[*file->mount] : mount_by_path(job.mounts, path);
    return mount ? fmt::format(" It lies on {} ({}).", mount->point, mount->type) : "";
}

bool has_transfers(const Sighting& sighting) {
    return is_transfer(sighting.symptom.costliest.operation) &&
           plain_kin_of(sighting.pattern) != Pattern::plain_metadata;
}

std::string rate_text(const Sighting& sighting) {
    const Example& file = sighting.symptom.costliest;
    const Seen& seen = file.seen;
    const bool is_summed = file.ranks > 1;
    const std::string latency = human_time(seen.time / std::max<uint64_t>(seen.calls, 1));
    if (file.operation == IoOperation::sync)
        return fmt::format("The costliest file had {} for {}, which took {}: {} each.", counted(seen.calls, "sync"),
                           human_bytes(seen.bytes), human_time(seen.time), latency);
    if (!has_transfers(sighting))
        return evidence_of(sighting) +
               fmt::format(" That is {} a call.",
                           human_time(sighting.symptom.seen.time / std::max<uint64_t>(sighting.symptom.seen.calls, 1)));
    return fmt::format("The costliest file had {} of {} in all, which took {}{}: {} a call, and {}/s{}.",
                       transfers_text(seen, file.is_mpiio ? "MPI-IO " : ""), human_bytes(seen.bytes),
                       human_time(seen.time), is_summed ? ", summed over the ranks" : "", latency,
                       human_bytes(scaled(seen.bytes, ratio(1'000'000'000, seen.time))),
                       is_summed ? " for each rank" : "");
}

std::string_view advice_for(const Sighting& sighting) {
    const Example& file = sighting.symptom.costliest;
    if (file.operation == IoOperation::sync)
        return "A sync lasts until the storage has the data. Write less, sync in another thread while computing, or "
               "use faster storage.";
    if (is_of_collectives(sighting.pattern) && !has_transfers(sighting))
        return "MPI_File_open and MPI_File_close wait for all ranks. Open fewer files, and keep them open.";
    if (file.path.starts_with('/') && !is_storage(file.path, FileKind::unknown))
        return "This is a device, or one of the kernel's own files. Only fewer or larger calls could help.";
    if (is_of_collectives(sighting.pattern))
        return "Move fewer bytes if you can. See whether the file has enough stripes, and whether enough "
               "ranks do the I/O beneath the calls (the hint cb_nodes).";
    if (!has_transfers(sighting))
        return "Fewer files, several calls at a time, or storage with a lower latency could help.";
    return file.seen.bytes / std::max<uint64_t>(file.seen.calls, 1) < large_call / 2
               ? "Fewer bytes, larger calls, several calls at a time, or faster storage could help."
               : "The calls are large already. Move fewer bytes, overlap the I/O with computing, or use faster "
                 "storage.";
}

} // namespace

void find_io_bound(Inquiry& inquiry) {
    const uint64_t collective_limit =
        least_over_ranks(inquiry.symptoms, [](const Lane& lane) { return lane.time_in(is_of_collectives); });
    Unexplained worst;
    for (const Lane& lane : inquiry.symptoms.lanes)
        if (Unexplained own = unexplained_in(inquiry, lane, collective_limit); own.time > worst.time)
            worst = std::move(own);
    const uint64_t time = std::min(worst.time, inquiry.run);
    if (!large_part.is_met(time, inquiry.run))
        return;

    Finding& finding = inquiry.findings.emplace_back(finding_at(inquiry.job, worst.costliest));
    finding.kind = "io_bound";
    finding.title = "I/O that fits no known pattern";
    finding.time = time;
    if (has_transfers(worst.costliest))
        finding.files = std::min<uint64_t>(finding.files, 1);
    finding.claim = Finding::Claim::spent;
    finding.evidence = rate_text(worst.costliest) + file_system_text(inquiry.job, finding.path);
    if (worst.costliest.lane->is_mpi && inquiry.symptoms.mpi_ranks > 1 && worst.costliest.symptom.costliest.ranks == 1)
        finding.evidence += " These are one rank's figures.";
    finding.advice = advice_for(worst.costliest);
}

} // namespace iogauge::analysis
