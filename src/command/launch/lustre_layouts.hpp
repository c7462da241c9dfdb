// Asks Lustre for the layouts of a job's costliest files when its processes have ended, and adds the answers to the
// recording. On a node without Lustre, these functions only read the table of mounts. A failure is reported, not
// thrown.
#pragma once

#include <filesystem>

namespace iogauge::cli {

// Covers the processes of one rank, or all processes if `rank` is negative.
void store_layouts_of_run(const std::filesystem::path& directory, int rank);

// Covers the processes in this node's pack.
void store_layouts_of_node(const std::filesystem::path& directory);

} // namespace iogauge::cli
