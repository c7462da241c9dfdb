// A running job's counters on this node, by file system. They never go down, although its files may be collected.
#pragma once

#include "command/load/descriptor.hpp"

#include <array>
#include <filesystem>
#include <map>

namespace iogauge::cluster {

inline constexpr std::array counted_operations{"read", "write", "sync", "metadata"};

enum Amount : uint8_t { calls, bytes, nanoseconds };
using OperationCounters = std::array<uint64_t, 3>; // by Amount
// By mount point, and then as in `counted_operations`.
using LiveCounters = std::map<std::string, std::array<OperationCounters, counted_operations.size()>>;

// The job's local directory keeps what has been counted so far in the first, by way of the second.
inline constexpr const char* counters_file = ".metrics";
inline constexpr const char* new_counters_file = ".metrics.part";

// Keeps collecting and counting apart, for as long as the result lives.
Descriptor lock_directory(const std::filesystem::path& local);

// Call it as the job's user.
LiveCounters update_counters(const std::filesystem::path& local);

void add_counters(LiveCounters& sums, const LiveCounters& more);

} // namespace iogauge::cluster
