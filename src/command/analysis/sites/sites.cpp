#include "command/analysis/sites/sites.hpp"

#include "command/analysis/sites/resolver.hpp"
#include "core/base/text.hpp"
#include "core/model/event.hpp"

namespace iogauge::analysis {
namespace {

using recording::CallSiteTotals;

std::string activity_name(StateFamily family, uint32_t activity) {
    if (family == StateFamily::io && activity < io_operation_names.size())
        return std::string(io_operation_names[activity]);
    return family == StateFamily::mpi && activity < mpi_functions().size() ? mpi_functions()[activity].name : "unknown";
}

// Returns paths by CallSiteTotals::file. Only the files that call sites refer to are included, since a process may have
// millions of files.
std::map<uint32_t, std::string_view> paths_of_sites(const recording::ProcessFile& file) {
    std::map<uint32_t, std::string_view> paths;
    for (const recording::Record& record : file.records_of(recording::Kind::site_totals))
        paths.try_emplace(record.as<CallSiteTotals>().file);
    if (!paths.empty())
        file.for_each_name([&](uint32_t number, std::string_view path) {
            if (const auto wanted = paths.find(number + 1); wanted != paths.end())
                wanted->second = path;
        });
    return paths;
}

} // namespace

CallSiteMerger::CallSiteMerger(bool per_rank) : per_rank_(per_rank), resolver_(std::make_unique<StackResolver>()) {}
CallSiteMerger::~CallSiteMerger() = default;

void CallSiteMerger::add(int rank, const recording::ProcessFile& file, const Timebase& timebase) {
    auto stacks = resolver_->stacks_by_site(file);
    auto paths = paths_of_sites(file);
    for (const recording::Record& record : file.records_of(recording::Kind::site_totals)) {
        const auto totals = record.as<CallSiteTotals>();
        if (totals.calls == 0)
            continue;
        const bool is_on_dataset = totals.family == StateFamily::dataset;
        const auto [path, dataset] =
            is_on_dataset ? file.object_of(totals.file - 1) : std::pair(paths[totals.file], std::string_view());
        CallSiteRow& row = rows_[{per_rank_ ? rank : -1, stacks[record.tag.subject], totals.family, totals.activity,
                                  std::string(path), std::string(dataset)}];
        if (row.calls == 0)
            row.program = text_of(file.header.program);
        row.calls += totals.calls;
        row.failures += totals.failures;
        row.bytes += totals.bytes;
        row.time += timebase.duration(totals.time);
    }
}

std::vector<CallSiteRow> CallSiteMerger::finish() {
    std::vector<CallSiteRow> rows;
    rows.reserve(rows_.size());
    while (!rows_.empty()) {
        auto taken = rows_.extract(rows_.begin());
        auto& [rank, stack, family, activity, path, dataset] = taken.key();
        CallSiteRow& row = rows.emplace_back(std::move(taken.mapped()));
        row.rank = rank;
        row.family = family;
        row.activity = family == StateFamily::dataset ? dataset : activity_name(family, activity);
        row.path = std::move(path);
        resolver_->describe(stack, row);
    }
    std::stable_sort(rows.begin(), rows.end(), [](const CallSiteRow& a, const CallSiteRow& b) {
        return std::tie(a.time, a.bytes, a.calls) > std::tie(b.time, b.bytes, b.calls);
    });
    return rows;
}

SiteLines::SiteLines() : resolver_(std::make_unique<StackResolver>()) {}
SiteLines::~SiteLines() = default;

std::vector<std::pair<uint32_t, SourceLine>> SiteLines::of(const recording::ProcessFile& file) {
    std::vector<std::pair<uint32_t, SourceLine>> lines;
    for (const auto& [site, stack] : resolver_->stacks_by_site(file))
        if (stack != 0)
            lines.emplace_back(site, resolver_->place_of(stack));
    return lines;
}

} // namespace iogauge::analysis
