#pragma once

#include "core/recording/layout.hpp"

namespace iogauge::analysis {

// Whether the process that wrote the header is alive on this machine.
bool is_running_here(const recording::Header& header);

} // namespace iogauge::analysis
