// The trace in a recording.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <filesystem>

namespace iogauge::analysis {

struct TraceOptions {
    // Ends an arrow where its receive began, or where it was sent if that is later.
    bool arrows_to_receive_start = false;
};

// Null if no process kept one. Throws if `input` is no recording; a file in it that cannot be read is in `errors`.
std::unique_ptr<Trace> open_recorded_trace(const std::filesystem::path& input, const TraceOptions& options);

} // namespace iogauge::analysis
