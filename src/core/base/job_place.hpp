// What a parallel job's launcher tells each process through its environment.
#pragma once

#include <optional>
#include <string_view>

namespace iogauge {

inline constexpr int most_ranks = 1 << 27;

struct JobPlace {
    int rank = -1;          // -1 outside a parallel job
    int ranks = 0;          // 0 if unknown
    bool is_worker = false; // They come from RANK and WORLD_SIZE, of which an MPI knows nothing.
};

// Returns the variable's value, or an empty string if it is not set. `variables` is laid out like `environ`, and may be
// null.
std::string_view find_variable(char* const* variables, std::string_view name);

// A command that is typed in the shell of `srun --pty` does not count as a rank. Only the check for that case makes
// system calls.
JobPlace find_job_place(char* const* variables);

// Whether the program, by its name, starts a job's ranks rather than does the job's work.
bool is_job_launcher(std::string_view program);

} // namespace iogauge
