// What a parallel job's launcher tells each process through its environment.
#pragma once

#include <optional>
#include <string_view>

namespace iogauge {

inline constexpr int most_ranks = 1 << 27;

struct JobPlace {
    int rank = -1; // -1 outside a parallel job
    int ranks = 0; // 0 if unknown
};

// `variables` is laid out like `environ`, and may be null. Empty if it is not set.
std::string_view find_variable(char* const* variables, std::string_view name);

// It makes system calls only in a step of `srun --pty`, where a command that is typed in the shell is no rank.
JobPlace find_job_place(char* const* variables);

// Whether the program, by its name, starts a job's ranks rather than does the job's work.
bool is_job_launcher(std::string_view program);

} // namespace iogauge
