#include "command/formats/darshan/write_timelines.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::TraceEvent;
using FileSegments = std::map<uint64_t, ByDirection<std::vector<Segment>>>; // by record id

void write_rank(RegionWriter& region, const analysis::TraceProcess& process, FileSegments&& files) {
    for (auto& [id, segments] : files) {
        region.put_each(std::array<uint64_t, 3>{id, static_cast<uint64_t>(process.rank), 0});
        region.put_padded(escaped(process.host), host_size);
        region.put_each(std::array<uint64_t, 2>{segments[writing].size(), segments[reading].size()});
        for (const Direction direction : {writing, reading}) {
            std::stable_sort(segments[direction].begin(), segments[direction].end(),
                             [](const Segment& a, const Segment& b) { return a.start < b.start; });
            region.put_each(segments[direction]);
        }
    }
}

} // namespace

TraceCensus write_dxt(RegionWriter& region, const analysis::Trace& trace, IoLayer layer,
                      std::span<const uint64_t> ids) {
    TraceCensus census;
    FileSegments files;
    const auto add = [&](const analysis::IoDetail& io) {
        if (io.layer == IoLayer::stdio || io.file >= ids.size() || ids[io.file] == 0) {
            ++census.other_transfers;
            return;
        }
        census.mpiio_calls += io.layer == IoLayer::mpiio;
        if (io.layer == layer)
            files[ids[io.file]][io.operation == IoOperation::read ? reading : writing].push_back(
                {static_cast<int64_t>(io.offset.value_or(-1)), static_cast<int64_t>(io.bytes), seconds(io.time.start),
                 seconds(io.time.end)});
    };
    const auto process_at = [&](size_t location) -> auto& {
        return trace.processes[trace.locations[location].process];
    };
    for (size_t location = 0; location < trace.locations.size(); ++location) {
        for (const auto events = trace.events_of(location); const TraceEvent* event = events->next();) {
            if (event->io && is_transfer(event->io->operation) && !event->io->failed)
                add(*event->io);
            else
                census.other_events += event->kind != TraceEvent::Kind::enter;
        }
        if (location + 1 == trace.locations.size() || process_at(location + 1).rank != process_at(location).rank)
            write_rank(region, process_at(location), std::exchange(files, {}));
    }
    return census;
}

void write_heat(RegionWriter& region, const analysis::HeatMap& heat, uint64_t elapsed) {
    constexpr uint64_t most_bins = 200; // as in Darshan's own logs
    uint64_t columns_per_bin = 1;
    while (elapsed / columns_per_bin / heat.column_ns >= most_bins)
        columns_per_bin *= 2;
    const uint64_t width = columns_per_bin * heat.column_ns;
    const uint64_t count = (elapsed + width - 1) / width;
    for (const auto& [rank, cells] : heat.ranks) {
        if (rank < 0 || cells.empty())
            continue;
        region.put_each(std::array<uint64_t, 2>{id_of(heat_name), static_cast<uint64_t>(rank)});
        region.put(seconds(width));
        region.put_each(std::array<uint64_t, 3>{count, 0, 0});
        for (const Direction direction : {writing, reading}) {
            std::vector<uint64_t> bins(count);
            for (const analysis::HeatMap::Cell& cell : cells)
                bins[std::min(cell.column / columns_per_bin, count - 1)] += cell.bytes[direction];
            region.put_each(bins);
        }
    }
}

} // namespace iogauge::formats::darshan
