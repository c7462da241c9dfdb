// In cluster-wide recording, a job's processes record into one directory on each node. The library and `iogauge
// collect` both use these functions to find it.
#pragma once

#include "core/base/job_place.hpp"

#include <cstdint>
#include <span>

namespace iogauge {

inline constexpr const char* default_local_directory = "/dev/shm";

// Writes the directory's name into `path`. Returns false if the name does not fit or is not absolute.
bool name_job_directory(std::span<char> path, char* const* variables, uint64_t user, std::string_view job);

// Creates the directory if it is missing. Returns roughly how many files it holds, or nothing if another user could
// tamper with it.
std::optional<uint64_t> make_private_directory(const char* path);
std::optional<uint64_t> check_private_directory(const char* path);

} // namespace iogauge
