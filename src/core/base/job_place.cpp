#include "core/base/job_place.hpp"

#include "core/base/kernel.hpp"
#include "core/base/proc.hpp"
#include "core/base/text.hpp"

namespace iogauge {
namespace {

struct Launcher {
    char rank[24];
    char ranks[24];
};

// An MPI's own variables come before those of the scheduler that it runs under.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"PMI_ID", "PMI_SIZE"},
    {"PALS_RANKID", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
};
// A batch script has SLURM_PROCID too, but only the tasks of a job step have SLURM_STEP_NUM_TASKS.
constexpr Launcher slurm{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};

std::optional<int> number(char* const* variables, std::string_view name) {
    const auto value = parse_count(find_variable(variables, name));
    return value && *value < most_ranks ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

// The fields of /proc/PID/stat after the name are the state, parent, group, session and terminal.
bool has_terminal(int pid) {
    const ProcFile file(pid, "stat");
    std::string_view fields = file.text();
    fields.remove_prefix(fields.rfind(')') + 1);
    for (int skipped = 0; skipped < 5; ++skipped)
        fields.remove_prefix(fields.find(' ') + 1);
    return !fields.starts_with('0');
}

// Slurm gives the shell of `srun --pty` the variables of rank 0, and every command that is typed there inherits them.
bool is_typed_in_slurm_shell(char* const* variables) {
    if (find_variable(variables, "SLURM_PTY_PORT").empty() || number(variables, slurm.rank) != 0)
        return false;
    const auto task = number(variables, "SLURM_TASK_PID");
    if (!task)
        return true;
    if (*task == kernel::process_id())
        return false;
    const ProcFile status(*task, "status");
    if (status.field("Name") == "iogauge")
        return false;
    // The tasks of an srun that was typed in that shell inherit SLURM_PTY_PORT, but Slurm gives them no terminal.
    const auto parent = static_cast<int>(status.number("PPid").value_or(0));
    return ProcFile(parent, "status").field("Name") != "slurmstepd" || has_terminal(*task);
}

// Slurm's MPI plugins also set PMIX_RANK or PMI_RANK. When an mpirun has set them instead, its other variables show
// that.
bool may_come_from_slurm(char* const* variables, const Launcher& launcher) {
    const std::string_view name = launcher.rank;
    if (name == "PMIX_RANK") {
        const std::string_view job = find_variable(variables, "PMIX_NAMESPACE");
        return job.empty() || job.starts_with("slurm.");
    }
    const auto ranks = number(variables, launcher.ranks);
    return name == "PMI_RANK" && !number(variables, "MPI_LOCALRANKID") &&
           (!ranks || ranks == number(variables, slurm.ranks));
}

// The place that an MPI's launcher or a scheduler has given.
JobPlace find_task_place(char* const* variables) {
    const bool is_typed = is_typed_in_slurm_shell(variables);
    for (const Launcher& launcher : launchers)
        if (const auto rank = number(variables, launcher.rank);
            rank && !(is_typed && *rank == 0 && may_come_from_slurm(variables, launcher)))
            return {*rank, number(variables, launcher.ranks).value_or(0)};
    const auto rank = number(variables, slurm.rank);
    const auto ranks = number(variables, slurm.ranks);
    return rank && ranks && !is_typed ? JobPlace{*rank, *ranks} : JobPlace{};
}

// The place that torchrun, or a launcher with its conventions, has given. The names are common words, so they count
// only as a pair that makes sense. Images and scripts often set a world of one for a program that nothing launches.
JobPlace find_worker_place(char* const* variables) {
    const auto rank = number(variables, "RANK");
    const auto ranks = rank ? number(variables, "WORLD_SIZE") : std::nullopt;
    if (!rank || !ranks || *rank >= *ranks || (*ranks == 1 && !number(variables, "LOCAL_RANK")))
        return {};
    return {*rank, *ranks, true};
}

// Whether the tasks of srun or mpirun have started the workers. Each task then runs one launcher of workers, and
// torchrun says how many of those there are. Otherwise RANK was inherited, and is the same for all tasks.
bool runs_inside(char* const* variables, JobPlace worker, JobPlace task) {
    if (const auto groups = number(variables, "GROUP_WORLD_SIZE"))
        return task.ranks == *groups || task.ranks == 0;
    return number(variables, "LOCAL_RANK") && worker.ranks > task.ranks;
}

} // namespace

std::string_view find_variable(char* const* variables, std::string_view name) {
    for (; variables && *variables; ++variables)
        if (std::string_view text = **variables == name[0] ? *variables : ""; consume(text, name) && consume(text, "="))
            return text;
    return {};
}

JobPlace find_job_place(char* const* variables) {
    const JobPlace task = find_task_place(variables);
    const JobPlace worker = find_worker_place(variables);
    return worker.rank >= 0 && (task.rank < 0 || runs_inside(variables, worker, task)) ? worker : task;
}

bool is_job_launcher(std::string_view program) {
    program.remove_prefix(program.rfind('/') + 1);
    // Distributions add these to a launcher's name. Any other suffix, as in mpirun.sh, is a user's.
    constexpr char suffixes[][12] = {".hydra", ".openmpi", ".mpich", ".gforker", ".mvapich", ".mvapich2", ".slurm"};
    for (const std::string_view suffix : suffixes)
        if (program.ends_with(suffix))
            program.remove_suffix(suffix.size());
    constexpr char names[][20] = {"mpirun", "mpiexec", "orterun", "orted", "prterun",         "prte",
                                  "prted",  "srun",    "aprun",   "jsrun", "hydra_pmi_proxy", "hydra_bstrap_proxy"};
    return std::find(std::begin(names), std::end(names), program) != std::end(names);
}

} // namespace iogauge
