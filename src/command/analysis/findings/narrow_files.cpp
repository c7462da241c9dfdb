// The findings for shared files whose bytes pass through too few ranks or too few storage targets.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"
#include "command/analysis/mount_table.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

// The files that one rank is the busiest on. They delay it one after another.
struct Narrow {
    const SharedFile* costliest = nullptr;
    uint64_t stripes = 0; // 0 if the aggregators are to blame
    uint64_t saving = 0;
    uint64_t files = 0;
    uint64_t collective_time = 0; // of a mean rank
    uint64_t transfer_time = 0;
};

// Several writers gain nothing on one local disk, so a local file counts only if one writer cannot keep that disk busy.
bool could_be_faster(const Job& job, const SharedFile& file) {
    const recording::Mount* mount = mount_by_path(job.mounts, file.path);
    constexpr uint64_t time_per_byte_of_slow_disk = 10;
    return (mount && !counts_storage_bytes(mount->type)) ||
           file.busiest.time / time_per_byte_of_slow_disk > file.busiest.bytes;
}

std::optional<Narrow> judge_width(const Job& job, const SharedFile& file) {
    const uint64_t movers = std::max<uint64_t>(scaled(1, ratio(file.bytes, file.busiest.bytes) + 0.5), 1);
    const uint64_t stripes = job.stripes.targets_of(file.path).size();
    constexpr uint64_t few = 4;
    const bool has_large_calls = file.bytes / std::max<uint64_t>(file.calls, 1) >= large_call / few;
    const bool is_collective = file.collective_time != 0;
    const bool has_few_stripes =
        stripes != 0 && stripes <= few && stripes * few <= file.ranks && (is_collective || movers >= stripes * few);
    const bool has_few_aggregators = is_collective && (movers == 1 || (movers <= few && movers * few <= file.ranks));
    // The ranks must spend their time waiting for those calls, and not in the exchange.
    if (!has_large_calls || !(has_few_stripes || has_few_aggregators) ||
        file.busiest.time < file.collective_time / file.ranks / 2 || !could_be_faster(job, file))
        return std::nullopt;
    constexpr uint64_t widening = 8; // Storage seldom gains more than this.
    const uint64_t width = has_few_stripes ? stripes : movers;
    return Narrow{&file,
                  has_few_stripes ? stripes : 0,
                  scaled(file.busiest.time, 1 - ratio(width, std::min(file.ranks, widening * width))),
                  1,
                  file.collective_time / file.ranks,
                  is_collective ? 0 : file.busiest.time};
}

void raise(Inquiry& inquiry, const Narrow& narrow) {
    const SharedFile& file = *narrow.costliest;
    const Lane* busiest = &inquiry.symptoms.lanes.front();
    inquiry.explained.collective_time += narrow.collective_time;
    for (const Lane& lane : inquiry.symptoms.lanes) {
        if (!lane.is_mpi)
            continue;
        inquiry.explained.transfer_time[&lane] += narrow.transfer_time;
        if (static_cast<uint64_t>(lane.rank) == file.busiest.rank)
            busiest = &lane;
    }
    const Symptom symptom{.costliest = {.path = file.path, .operation = operation_of(file.direction)}};
    Finding& finding = inquiry.raise(*busiest, symptom, std::min(narrow.saving, inquiry.run));
    const bool has_few_stripes = narrow.stripes != 0;
    finding.rank = static_cast<int>(std::min(file.busiest.rank, inquiry.symptoms.mpi_ranks));
    finding.files = narrow.files;
    finding.kind = has_few_stripes ? "few_stripes" : "few_aggregators";
    finding.title = has_few_stripes ? "A shared file has too few stripes" : "Too few ranks do the collective I/O";
    finding.evidence =
        fmt::format("{} share the file{}. Rank {} moved {} of its {}, in {}.", counted(file.ranks, "rank"),
                    has_few_stripes ? ", which has " + counted(narrow.stripes, "stripe") : "", file.busiest.rank,
                    human_bytes(file.busiest.bytes), human_bytes(file.bytes), human_time(file.busiest.time));
    finding.advice = has_few_stripes
                         ? "Spread the file over more storage targets: run `lfs setstripe -c` on its folder before the "
                           "file is made, or set the MPI-IO hint striping_factor."
                         : "Raise the number of aggregators with the hint cb_nodes. ROMIO also needs cb_config_list "
                           "for more than one on a node.";
}

} // namespace

void find_narrow_files(Inquiry& inquiry) {
    std::map<bool, std::map<uint64_t, Narrow>> by_cause_and_rank;
    for (const SharedFile& file : inquiry.symptoms.shared_files) {
        const std::optional<Narrow> narrow = judge_width(inquiry.job, file);
        if (!narrow)
            continue;
        Narrow& sum = by_cause_and_rank[narrow->stripes != 0][file.busiest.rank];
        if (!sum.costliest || file.busiest.time > sum.costliest->busiest.time) {
            sum.costliest = &file;
            sum.stripes = narrow->stripes;
        }
        sum.saving += narrow->saving;
        sum.files += narrow->files;
        sum.collective_time += narrow->collective_time;
        sum.transfer_time += narrow->transfer_time;
    }
    for (const auto& [cause, by_rank] : by_cause_and_rank) {
        const Narrow& worst =
            std::ranges::max_element(by_rank, {}, [](const auto& entry) { return entry.second.saving; })->second;
        if (large_part.is_met(worst.saving, inquiry.run))
            raise(inquiry, worst);
    }
}

} // namespace iogauge::analysis
