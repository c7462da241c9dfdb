// Site-wide recording: where a job's processes record on each node, as the library and `iogauge collect` both find it.
#pragma once

#include "core/base/job_place.hpp"

#include <cstdint>
#include <span>

namespace iogauge {

inline constexpr const char* default_local_directory = "/dev/shm";
inline constexpr uint32_t default_process_limit = 20'000;

// Empty outside a job.
std::string_view find_scheduler_job(char* const* variables);

// False if it does not fit, or the variables name no absolute directory.
bool name_job_directory(std::span<char> path, char* const* variables, uint64_t user, std::string_view job);

// Makes it if need be. Returns about how many files it holds, or nothing if anyone else could tamper with it.
std::optional<uint64_t> make_private_directory(const char* path);
std::optional<uint64_t> check_private_directory(const char* path);

} // namespace iogauge
