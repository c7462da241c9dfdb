// The environment variables by which a batch scheduler describes a job.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace iogauge {

enum class JobFact : uint8_t { id, name, user, start_time, step, array_id, array_index, attempt, task_pid };

// Empty if no variable gives it. `variables` is laid out like `environ`, and may be null.
std::string_view find_job_fact(char* const* variables, JobFact fact);

// What a job's directories are named after: its id, and LSF's index, since the elements of an array share their id.
using JobName = std::array<char, 256>;
std::string_view name_job(char* const* variables, JobName& buffer);

// Copies the variables that give such facts into `buffer`, each with its NUL. Returns the part that was used.
std::string_view copy_job_variables(char* const* variables, std::span<char> buffer);

} // namespace iogauge
