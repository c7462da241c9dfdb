// The trace in a recording.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <filesystem>

namespace iogauge::analysis {

struct TraceOptions {
    // Ends an arrow where its receive began, or where it was sent if that is later.
    bool arrows_to_receive_start = false;
    bool helpers_as_rank_0 = false; // as in LoadOptions
};

// Returns null if no process recorded a trace, and throws if `input` is not a recording. Unreadable files within the
// recording are listed in the trace's `errors`.
std::unique_ptr<Trace> open_recorded_trace(const std::filesystem::path& input, const TraceOptions& options);
std::unique_ptr<Trace> open_recorded_trace(std::span<const std::filesystem::path> inputs, const TraceOptions& options);

} // namespace iogauge::analysis
