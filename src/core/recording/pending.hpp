// Some events wait in a buffer before they reach a recording: the calls of patched code, and page faults. Whoever
// empties the buffer then advances the header's `complete_until`, and a reader of a live recording waits for that.
#pragma once

#include "core/recording/layout.hpp"

#include <csignal>

namespace iogauge::recording {

// It asks a tracer to empty its buffers now. Any other process ignores it by default.
inline constexpr int collecting_signal = SIGURG;

// Waits until a live recording holds all that happened before this call. False if that takes over a second.
bool await_completion(const Header& header);

// The same for a traced process, which has the id `pid` here. Returns at once if it buffers no calls.
void await_buffered_calls(const Header& header, int pid);

} // namespace iogauge::recording
