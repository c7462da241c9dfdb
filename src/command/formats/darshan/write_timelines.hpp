// The modules that say when things happened: DXT and HEATMAP.
#pragma once

#include "command/analysis/job.hpp"
#include "command/analysis/trace/trace.hpp"
#include "command/formats/darshan/region_writer.hpp"

namespace iogauge::formats::darshan {

inline constexpr std::string_view heat_name = "heatmap:POSIX";

struct TraceCensus {
    uint64_t mpiio_calls = 0;
    uint64_t other_transfers = 0; // on streams, or on files that have no record
    uint64_t other_events = 0;
};

// `ids` are the record ids of the trace's files; 0 for one to leave out. Only one rank's calls are held at a time.
TraceCensus write_dxt(RegionWriter& region, const analysis::Trace& trace, IoLayer layer, std::span<const uint64_t> ids);

void write_heat(RegionWriter& region, const analysis::HeatMap& heat, uint64_t elapsed);

} // namespace iogauge::formats::darshan
