#include "command/analysis/heat_map.hpp"

namespace iogauge::analysis {
namespace {

HeatMap::Cell& cell_at(std::vector<HeatMap::Cell>& row, uint64_t column) {
    const auto place = std::partition_point(row.begin(), row.end(), [&](auto& cell) { return cell.column < column; });
    const bool exists = place != row.end() && place->column == column;
    return exists ? *place : *row.insert(place, {static_cast<uint32_t>(column), {}});
}

} // namespace

void HeatMap::widen_columns() {
    column_ns *= 2;
    for (auto& [rank, row] : ranks)
        for (const Cell& cell : std::exchange(row, {}))
            add_sums(cell_at(row, cell.column / 2).bytes, cell.bytes);
}

void HeatMap::add(int rank, Interval span, Direction direction, uint64_t bytes) {
    if (bytes == 0)
        return;
    constexpr uint64_t latest = uint64_t{1} << 62;
    span.end = std::min(span.end, latest);
    span.start = std::min(span.start, span.end);
    while (span.end / column_ns >= most_columns)
        widen_columns();
    std::vector<Cell>& row = ranks[rank];
    spread(bytes, span, column_ns, [&](uint64_t column, uint64_t share) {
        if (share != 0)
            cell_at(row, column).bytes[direction] += share;
    });
}

void HeatMap::add(int rank, const recording::ProcessFile& file, const Timebase& timebase) {
    const recording::Header& header = file.header;
    if (header.level < Level::time)
        return;
    const Ticks end = header.end_ticks != 0 ? header.end_ticks : ~Ticks{0};
    const auto bins = [&](uint64_t first, uint64_t after, Ticks width) {
        return timebase.moments(
            {std::min(header.start_ticks + first * width, end), std::min(header.start_ticks + after * width, end)});
    };
    std::map<uint32_t, ByDirection<uint64_t>> unfiled;
    for (const auto& [thread, totals] : file.totals_by_thread)
        unfiled[thread] = totals.kernel_bytes();
    for (const recording::Record& record : file.records_of(recording::Kind::heat)) {
        const auto heat = record.as<Heat>();
        ByDirection<uint64_t>& rest = unfiled[record.tag.thread];
        for (const Direction direction : directions) {
            for (size_t bin = 0; bin < Heat::bin_count && heat.width != 0; ++bin) {
                const uint64_t bytes = std::min(heat.bins[bin][direction], rest[direction]);
                add(rank, bins(bin, bin + 1, heat.width), direction, bytes);
                rest[direction] -= bytes;
            }
            // Without a width it was caught while it changed its bins, and all that is known is its life so far.
            const Interval open = heat.width != 0 ? bins(heat.open_bin, heat.open_bin + 1, heat.width)
                                                  : bins(0, 1, Interval{header.start_ticks, header.end_ticks}.length());
            add(rank, open, direction, std::exchange(rest[direction], 0));
        }
    }
    for (const auto& [thread, bytes] : unfiled)
        for (const Direction direction : directions)
            add(rank, bins(0, 1, Heat::first_width), direction, bytes[direction]);
}

} // namespace iogauge::analysis
