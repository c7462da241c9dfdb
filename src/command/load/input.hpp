// Opens whatever the user names as INPUT. Its format is told by its content.
#pragma once

#include "command/analysis/job.hpp"
#include "command/analysis/trace/recorded_trace.hpp"

namespace iogauge::formats {

analysis::Job load_job(const std::filesystem::path& input, const analysis::LoadOptions& options);
// Reads the inputs as one job. One that is named twice counts once.
analysis::Job load_inputs(const std::vector<std::filesystem::path>& inputs, const analysis::LoadOptions& options);
// Null if it holds no trace.
std::unique_ptr<analysis::Trace> open_trace(const std::filesystem::path& input, const analysis::TraceOptions& options);
// False for another tool's file.
bool is_recording(const std::filesystem::path& input);

} // namespace iogauge::formats
