// The environment variables by which a batch scheduler describes a job.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace iogauge {

enum class JobFact : uint8_t { id, name, user, start_time, step, array_id, array_index, attempt, task_pid };

// Empty if no variable gives it. `variables` is laid out like `environ`, and may be null.
std::string_view find_job_fact(char* const* variables, JobFact fact);

// Copies the variables that give such facts into `buffer`, each with its NUL. Returns the part that was used.
std::string_view copy_job_variables(char* const* variables, std::span<char> buffer);

} // namespace iogauge
