// How much memory the recordings may take, unless the user says otherwise.
#pragma once

#include <cstdint>
#include <optional>

namespace iogauge {

// The size of the file system that holds `path`, if that keeps its files in memory.
std::optional<uint64_t> size_of_memory_file_system(const char* path);

// For a job on this node: a twentieth of the node's memory or of this process's cgroup, and at most a quarter of a file
// system in memory that holds `path`.
uint64_t default_memory_budget(const char* path);

// For this process: a twentieth of its limits on address space and on data.
uint64_t address_space_budget();

} // namespace iogauge
