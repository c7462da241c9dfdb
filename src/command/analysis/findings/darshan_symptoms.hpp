// Gathers the evidence for findings from a Darshan log. A log has a record for each layer of a file, and a record may
// be summed over all ranks.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::analysis {

struct LayerRecord {
    std::string_view path;
    int rank = several_ranks;
    const PackedDetail* detail = nullptr;
};

// The records are in the order of their paths, and then of their ranks. The job needs only its mounts.
std::shared_ptr<const Symptoms> symptoms_of(const Job& job, std::span<const LayerRecord> records, uint64_t ranks);

} // namespace iogauge::analysis
