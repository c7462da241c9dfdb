#include "command/analysis/heat_map.hpp"

namespace iogauge::analysis {
namespace {

HeatMap::Cell& cell_at(std::vector<HeatMap::Cell>& row, uint64_t column) {
    const auto place = std::partition_point(row.begin(), row.end(), [&](auto& cell) { return cell.column < column; });
    const bool exists = place != row.end() && place->column == column;
    return exists ? *place : *row.insert(place, {{}, static_cast<uint32_t>(column)});
}

} // namespace

void HeatMap::widen_columns() {
    column_ns *= 2;
    for (auto& [rank, row] : ranks)
        for (const Cell& cell : std::exchange(row, {}))
            add_sums<Traffic>(cell_at(row, cell.column / 2), cell);
}

void HeatMap::add(int rank, Interval span, Direction direction, uint64_t bytes) {
    add(rank, span, Traffic::of(operation_of(direction), 0, bytes));
}

void HeatMap::add(int rank, Interval span, Traffic traffic) {
    const auto amounts = words_of(traffic);
    if (std::ranges::count(amounts, 0) == std::ssize(amounts))
        return;
    constexpr uint64_t latest = uint64_t{1} << 62;
    span.end = std::min(span.end, latest);
    span.start = std::min(span.start, span.end);
    while (span.end / column_ns >= most_columns)
        widen_columns();
    std::vector<Cell>& row = ranks[rank];
    for (size_t index = 0; index < amounts.size(); ++index)
        if (amounts[index] != 0)
            spread(amounts[index], span, column_ns, [&](uint64_t column, uint64_t share) {
                if (share != 0)
                    words_of<Traffic>(cell_at(row, column))[index] += share;
            });
}

} // namespace iogauge::analysis
