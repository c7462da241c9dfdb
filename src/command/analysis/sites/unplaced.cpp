#include "command/analysis/sites/unplaced.hpp"

#include "core/model/event.hpp"

namespace iogauge::analysis {

void add_unplaced_calls(Job& job, bool per_rank) {
    // In a running process, totals and sites are read at different moments.
    if (job.sites.empty() || job.has_process_that(Fate::running))
        return;
    const auto row_of = [&](int rank) { return per_rank ? rank : several_ranks; };
    for (const Direction direction : directions) {
        const std::string activity(io_operation_names[static_cast<size_t>(operation_of(direction))]);
        std::map<int, Flow> all;
        for (const ProcessRow& process : job.processes)
            add_sums(all[row_of(process.rank)], kernel_flow(process.totals, direction));
        for (const MpiRank& rank : job.mpi)
            all.erase(row_of(rank.rank));
        std::map<int, Flow> placed;
        for (const CallSiteRow& site : job.sites)
            if (site.family == StateFamily::io && site.activity == activity)
                add_sums(placed[site.rank],
                         Flow{.calls = site.calls, .bytes = site.bytes, .time = site.time, .errors = site.failures});
        for (const auto& [rank, whole] : all) {
            const Flow& part = placed[rank];
            if (whole.calls <= part.calls)
                continue;
            CallSiteRow& rest = job.sites.emplace_back();
            rest.rank = rank;
            rest.activity = activity;
            rest.calls = whole.calls - part.calls;
            rest.failures = std::min(excess(whole.errors, part.errors), rest.calls);
            rest.bytes = excess(whole.bytes, part.bytes);
            rest.time = excess(whole.whole_time(), part.time);
        }
    }
    std::ranges::stable_sort(job.sites, std::greater{}, &CallSiteRow::time);
}

} // namespace iogauge::analysis
