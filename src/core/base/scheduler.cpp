#include "core/base/scheduler.hpp"

#include "core/base/job_place.hpp"
#include "core/base/text.hpp"

namespace iogauge {
namespace {

struct Variable {
    JobFact fact;
    char name[23];
};

// Of several variables for one fact, the first that is set counts.
constexpr Variable job_variables[] = {
    {JobFact::id, "IOGAUGE_JOB"},
    {JobFact::id, "SLURM_HET_JOB_ID"}, // The epilog has this for the id that a heterogeneous job's tasks see.
    {JobFact::id, "SLURM_JOB_ID"},
    {JobFact::id, "PBS_JOBID"},
    {JobFact::id, "LSB_JOBID"},
    // Flux gives each program inside a batch job an id of its own, and the script none.
    {JobFact::id, "FLUX_JOB_ID_PATH"},
    {JobFact::id, "FLUX_ENCLOSING_ID"},
    {JobFact::id, "FLUX_JOB_ID"},
    {JobFact::step, "SLURM_STEP_ID"},
    {JobFact::attempt, "SLURM_RESTART_COUNT"},
    {JobFact::array_id, "SLURM_ARRAY_JOB_ID"},
    {JobFact::array_id, "PBS_ARRAY_ID"},
    {JobFact::array_index, "SLURM_ARRAY_TASK_ID"},
    {JobFact::array_index, "PBS_ARRAY_INDEX"},
    {JobFact::array_index, "PBS_ARRAYID"},
    {JobFact::array_index, "LSB_JOBINDEX"},
    {JobFact::task_pid, "SLURM_TASK_PID"},
    {JobFact::start_time, "SLURM_JOB_START_TIME"},
    {JobFact::user, "SLURM_JOB_USER"},
    {JobFact::user, "PBS_O_LOGNAME"},
    {JobFact::user, "LSFUSER"},
    {JobFact::name, "SLURM_JOB_NAME"},
    {JobFact::name, "PBS_JOBNAME"},
    {JobFact::name, "LSB_JOBNAME"},
};

} // namespace

std::string_view find_job_fact(char* const* variables, JobFact fact) {
    for (const Variable& variable : job_variables) {
        std::string_view value = variable.fact == fact ? find_variable(variables, variable.name) : "";
        if (std::string_view(variable.name) == "FLUX_JOB_ID_PATH" && consume(value, "/"))
            value = {value.data(), std::min(value.find('/'), value.size())};
        // LSF gives the index 0 to every job that is not in an array.
        if (!value.empty() && !(value == "0" && std::string_view(variable.name) == "LSB_JOBINDEX"))
            return value;
    }
    return {};
}

std::string_view name_job(char* const* variables, JobName& buffer) {
    const std::string_view id = find_job_fact(variables, JobFact::id);
    const std::string_view index = id.empty() ? id : find_job_fact(variables, JobFact::array_index);
    if (index.empty() || id.data() != find_variable(variables, "LSB_JOBID").data())
        return id;
    return (TextBuilder(buffer) << id << "[" << index << "]").c_str();
}

std::string_view copy_job_variables(char* const* variables, std::span<char> buffer) {
    if (find_job_fact(variables, JobFact::id).empty())
        return {};
    size_t used = 0;
    for (const Variable& variable : job_variables) {
        const std::string_view value = find_variable(variables, variable.name);
        if (!value.empty() && used < buffer.size() &&
            (TextBuilder(buffer.subspan(used)) << variable.name << "=" << value).fits())
            used += std::strlen(&buffer[used]) + 1;
    }
    return {buffer.data(), used};
}

} // namespace iogauge
