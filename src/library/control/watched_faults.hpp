// This process's page faults, from the recording of the `iogauge run --faults` that has started it.
#pragma once

#include "core/model/file_parts.hpp"

#include <optional>

namespace iogauge::control {

// Sums those of the files that match the glob, or of all if it is empty. The time is in ticks. Returns nothing if the
// faults are not watched, or if some were lost.
std::optional<MappingCounters> watched_faults(const char* glob);

} // namespace iogauge::control
