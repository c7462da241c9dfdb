// Processes that outlive the command go on recording in the node's memory, so somebody has to copy their files out.
#pragma once

#include "command/launch/staging.hpp"

#include <functional>

namespace iogauge::cli {

// Starts a process that goes on copying until `survivors` and all processes that record have ended, and then calls
// `finish`. It holds none of the caller's descriptors. False if it cannot be started.
bool follow_survivors(Stage& stage, const std::vector<int>& survivors, const std::function<void()>& finish);

} // namespace iogauge::cli
