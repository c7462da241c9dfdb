// How much memory the recordings may take, unless the user says otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace iogauge {

// The size of the file system that holds `path`, if that keeps its files in memory.
std::optional<uint64_t> size_of_memory_file_system(const char* path);

// For a job on this node: a twentieth of the node's memory or of this process's cgroup, and at most a quarter of a file
// system in memory that holds `path`.
uint64_t default_memory_budget(const char* path);

// For this process: a twentieth of its limits on address space and on data.
uint64_t address_space_budget();

// A number of MiB, or a number with a unit such as 512M, 2G, 1.5GiB or 64 kB. Every unit is a power of 1,024.
std::optional<uint64_t> parse_memory_size(std::string_view text);

} // namespace iogauge
