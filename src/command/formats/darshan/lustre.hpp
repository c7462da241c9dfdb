// The records of the LUSTRE module.
#pragma once

#include "command/analysis/job.hpp"
#include "command/formats/darshan/log.hpp"
#include "command/formats/darshan/region_writer.hpp"

namespace iogauge::formats::darshan {

// Checks the module, and keeps its layouts if the options ask for them. Those that precede any damage are kept too.
void read_stripes(Log& log, const analysis::LoadOptions& options, analysis::Stripes& stripes);

// Writes a record of version `lustre_version`.
void write_layout(RegionWriter& region, uint64_t id, const analysis::Layout& layout);

} // namespace iogauge::formats::darshan
