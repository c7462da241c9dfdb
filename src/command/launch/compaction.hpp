// Moves the files of ended processes into their node's pack. This only saves memory and files, so whatever cannot be
// moved stays in a file of its own, and no failure is reported.
#pragma once

#include "command/launch/recording_directory.hpp"

#include <functional>

namespace iogauge::cli {

using BeforeRemoval = std::function<void(const std::filesystem::path&)>;

// For a job that is running. Gives the files' memory back to the budget. Without `packs`, a staged recording's files
// are moved out as they are.
void compact(RecordingDirectory& directory, bool packs, const BeforeRemoval& before_removal);

// For a command that has ended. Takes the launcher's own file too.
void pack_all(RecordingDirectory& directory);

} // namespace iogauge::cli
