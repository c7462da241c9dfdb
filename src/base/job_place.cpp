#include "base/job_place.hpp"

#include "base/text.hpp"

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
// A batch script has a SLURM_PROCID too, but only the tasks of a step have the second variable.
constexpr Launcher slurm{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};

std::optional<int> number(char* const* variables, std::string_view name) {
    const auto value = parse_count(find_variable(variables, name));
    return value && *value < most_ranks ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

} // namespace

std::string_view find_variable(char* const* variables, std::string_view name) {
    for (; variables && *variables; ++variables)
        if (std::string_view text = **variables == name[0] ? *variables : ""; consume(text, name) && consume(text, "="))
            return text;
    return {};
}

JobPlace find_job_place(char* const* variables) {
    for (const Launcher& launcher : launchers)
        if (const auto rank = number(variables, launcher.rank))
            return {*rank, number(variables, launcher.ranks).value_or(0)};
    const auto rank = number(variables, slurm.rank);
    const auto ranks = number(variables, slurm.ranks);
    return rank && ranks ? JobPlace{*rank, *ranks} : JobPlace{};
}

bool is_job_launcher(std::string_view program) {
    program.remove_prefix(program.rfind('/') + 1);
    // Distributions add suffixes, as in mpiexec.hydra and mpirun.openmpi.
    program.remove_suffix(program.size() - std::min(program.find('.'), program.size()));
    constexpr char names[][20] = {"mpirun", "mpiexec", "orterun", "orted", "prterun",         "prte",
                                  "prted",  "srun",    "aprun",   "jsrun", "hydra_pmi_proxy", "hydra_bstrap_proxy"};
    return std::find(std::begin(names), std::end(names), program) != std::end(names);
}

} // namespace iogauge
