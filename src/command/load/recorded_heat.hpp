// Reads when a program made its calls.
#pragma once

#include "command/load/reader.hpp"

namespace iogauge::analysis {

// The spans are in nanoseconds since the job's start. What is visited adds up to the file's totals. The device is 0
// where it is not known.
void for_each_span(const recording::ProcessFile& file, const Timebase& timebase,
                   const std::function<void(DeviceKey, Interval, const Traffic&)>& visit);

} // namespace iogauge::analysis
