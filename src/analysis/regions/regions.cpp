#include "analysis/regions/regions.hpp"

namespace iogauge::analysis {

RegionMerger::RegionMerger(bool per_rank) : per_rank_(per_rank) {}

void RegionMerger::add(int, const recording::ProcessFile&, const Timebase&) {}

void RegionMerger::add(const RegionRow& row) {
    const StateType& type = row.type;
    const int rank = per_rank_ ? row.rank : -1;
    RegionRow& sum = rows_[{rank, type.name, type.kind, type.construct, type.is_moment}];
    sum.rank = rank;
    sum.type = type;
    for (const auto field : {&RegionRow::calls, &RegionRow::time, &RegionRow::self_time, &RegionRow::io_calls,
                             &RegionRow::io_time, &RegionRow::mpi_calls, &RegionRow::mpi_time})
        sum.*field += row.*field;
    add_sums(sum.io_bytes, row.io_bytes);
    add_sums(sum.mpi_bytes, row.mpi_bytes);
}

std::vector<RegionRow> RegionMerger::finish() {
    std::vector<RegionRow> rows;
    for (auto& [key, row] : rows_)
        rows.push_back(std::move(row));
    std::stable_sort(rows.begin(), rows.end(), [](const RegionRow& a, const RegionRow& b) { return a.time > b.time; });
    return rows;
}

} // namespace iogauge::analysis
