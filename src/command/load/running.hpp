#pragma once

#include "core/recording/layout.hpp"

#include <filesystem>

namespace iogauge::analysis {

// Has the tracer of a live process count the calls that are still in its buffers. `header` is that of `file`.
void await_buffered_calls(const std::filesystem::path& file, const recording::Header& header);

// As recordings name it.
std::string own_host();

// Whether the process that wrote the header is alive on this machine.
bool is_running_here(const recording::Header& header);

// Whether the program has not recorded an end and is alive, or the program that it has just started by exec may be
// about to begin its own file.
bool is_under_way(const recording::Header& header);

} // namespace iogauge::analysis
