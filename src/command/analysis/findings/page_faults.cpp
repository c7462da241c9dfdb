// The finding for a large part of the run that went to the page faults of mapped files.
#include "command/analysis/findings/rules.hpp"
#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {
namespace {

std::string_view advice_for(const Cost& cost) {
    constexpr uint64_t slowest_cached_fault = 20'000;
    if (cost.mapped_bytes == 0 && cost.brought_in == 0)
        return "This is a program or a library, whose pages are read as its code first runs. Keep it on a local disk, "
               "or "
               "in a container image.";
    if (cost.fault_time / std::max<uint64_t>(cost.faults, 1) < slowest_cached_fault)
        return "The pages were in the cache, so the cost is in the number of faults. Map the file once and keep it, "
               "add "
               "MAP_POPULATE, or use large reads.";
    return "Each fault waits for a little of the file. Read large pieces instead, as with numpy.fromfile in place of "
           "numpy.memmap; or call madvise with MADV_WILLNEED well ahead; or copy the file to a local disk first.";
}

} // namespace

void find_page_faults(Inquiry& inquiry) {
    const Job& job = inquiry.job;
    const FaultDelay& delay = job.fault_delay;
    const uint64_t time = std::min(delay.time, inquiry.run);
    if (!large_part.is_met(time, inquiry.run))
        return;
    Cost cost;
    for (const FileRow& row : job.files)
        if (row.path == delay.costliest_path)
            cost += row.cost;
    Finding& finding = inquiry.findings.emplace_back();
    finding.kind = "page_faults";
    finding.title = "Page faults in mapped files";
    finding.time = time;
    finding.claim = Finding::Claim::spent;
    finding.rank = delay.rank;
    finding.is_of_mpi_rank = std::ranges::binary_search(job.mpi, delay.rank, {}, &MpiRank::rank);
    finding.program = delay.program.substr(delay.program.rfind('/') + 1);
    finding.path = delay.costliest_path;
    finding.files = 1;
    finding.evidence =
        fmt::format("The costliest file had {}, which took {}: {} each.", counted(cost.faults, "page fault"),
                    human_time(cost.fault_time), human_time(cost.fault_time / std::max<uint64_t>(cost.faults, 1)));
    if (cost.brought_in != 0)
        finding.evidence += fmt::format(" They brought in {}.", human_bytes(cost.brought_in));
    finding.advice = advice_for(cost);
}

} // namespace iogauge::analysis
