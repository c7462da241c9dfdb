// For an `iogauge run` that is itself being recorded, as when a measured script calls it.
#pragma once

#include <filesystem>

namespace iogauge::cli {

// The directory in which the processes around this one record, or an empty path.
std::filesystem::path find_outer_recording();

// A process records in one place only, so the outer recording gets a copy of each process's file in `inner`. A file
// that cannot be copied is left out, and its I/O shows there as unseen bytes.
void copy_to_outer_recording(const std::filesystem::path& inner, const std::filesystem::path& outer);

} // namespace iogauge::cli
