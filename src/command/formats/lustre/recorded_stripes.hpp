// Decides which of a recording's readings can be trusted, and turns them into the job's layouts.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::formats::lustre {

// The job must have its files already. This never asks Lustre, because the files may have changed since the job.
void add_recorded_stripes(analysis::Job& job, std::span<const std::filesystem::path> directories);

} // namespace iogauge::formats::lustre
