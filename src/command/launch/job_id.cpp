#include "command/launch/job_id.hpp"

#include "core/base/job_place.hpp"
#include "core/base/proc.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

constexpr size_t longest_name = 64;

// An id holds a host name, which can be long, and the part that differs between jobs comes last.
std::string plain_id(std::string_view id) {
    return plain_name(std::string(id.substr(id.size() - std::min(id.size(), longest_name))));
}

// MPICH's Hydra puts no id in the environment, but tells the proxy on every node where mpiexec listens.
std::string hydra_control_port() {
    using namespace std::string_view_literals;
    constexpr std::string_view option = "\0--control-port\0"sv;
    for (int pid = getppid(); pid > 0;) {
        const ProcFile status(pid, "status");
        if (status.field("Name") == "hydra_pmi_proxy") {
            const ProcFile command_line(pid, "cmdline");
            const size_t at = command_line.text().find(option);
            const std::string_view rest =
                at == std::string_view::npos ? "" : command_line.text().substr(at + option.size());
            return plain_id(rest.substr(0, rest.find('\0')));
        }
        pid = static_cast<int>(status.number("PPid").value_or(0));
    }
    return "";
}

// The workers of torchrun all meet at one address, which a later job may use again.
JobId find_workers_id() {
    const std::string_view address = find_variable(environ, "MASTER_ADDR");
    const std::string_view port = find_variable(environ, "MASTER_PORT");
    if (!find_job_place(environ).is_worker || address.empty() || port.empty())
        return {};
    return {plain_id(fmt::format("{}_{}", address, port)), true};
}

JobId find_job_id() {
    const auto variable = [](std::string_view name) { return find_variable(environ, name); };
    // Under Hydra, the other variables are those of whatever started mpiexec, and the same for its next job.
    const bool under_hydra = !variable("MPI_LOCALRANKID").empty();
    if (std::string port = under_hydra ? hydra_control_port() : ""; !port.empty())
        return {std::move(port), true};
    // A job that Slurm has requeued keeps its id, and numbers its steps from 0 again.
    const std::string_view restarts = variable("SLURM_RESTART_COUNT");
    const std::string attempt = restarts.empty() || restarts == "0" ? "" : fmt::format("_restart{}", restarts);
    for (const char* name : {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID"})
        if (const std::string id(variable(name)); !id.empty())
            return {plain_id(id.starts_with("slurm.") ? id + attempt : id), false};
    // Under mpirun, Slurm's step is that of the launcher's daemons, and differs between the first node and the others.
    const std::string_view job = variable("SLURM_JOB_ID");
    const std::string_view step = variable("SLURM_STEP_ID");
    if (job.empty() || step.empty() || under_hydra || !variable("OMPI_COMM_WORLD_RANK").empty())
        return find_workers_id();
    return {plain_id(fmt::format("{}_{}{}", job, step, attempt)), false};
}

} // namespace

const JobId& job_id() {
    static const JobId id = find_job_id();
    return id;
}

std::string plain_name(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return text.substr(0, longest_name);
}

} // namespace iogauge::cli
