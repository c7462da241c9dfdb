// Writes the counters of this node's jobs in Prometheus's text format.
#include "command/cli/option_kinds.hpp"
#include "command/cli/output_file.hpp"
#include "command/cli/subcommands.hpp"
#include "command/cluster/live_counters.hpp"
#include "command/cluster/local_jobs.hpp"
#include "command/cluster/workers.hpp"
#include "command/output/cell.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pwd.h>

namespace iogauge::cli {
namespace {

using cluster::LiveCounters;

struct Metric {
    const char* name;
    const char* help;
    cluster::Amount amount;
    size_t operations; // how many of the counted ones have it
};
constexpr Metric metrics[] = {
    {"iogauge_bytes_total", "Bytes that a job has read from or written to the kernel.", cluster::bytes, 2},
    {"iogauge_operations_total", "Calls that a job has made, failed ones included.", cluster::calls, 4},
    {"iogauge_io_seconds_total", "Time in those calls, summed over threads.", cluster::nanoseconds, 4}};

// `text` must be UTF-8.
std::string label(const char* name, std::string_view text) {
    std::string quoted;
    for (const char letter : text)
        quoted += letter == '\n'                    ? "\\n"
                  : letter == '"' || letter == '\\' ? std::string{'\\', letter}
                                                    : std::string{letter};
    return fmt::format("{}=\"{}\"", name, quoted);
}

// Prometheus has its own meaning for the label `job`.
std::string labels_of(const cluster::LocalJob& job) {
    const passwd* account = getpwuid(job.user);
    // Components of a heterogeneous job can share a node, and end at different times.
    const std::string component = job.running_slurm_job();
    return label("jobid", as_utf8(job.id)) + "," +
           (component.empty() || component == job.id ? "" : label("component", component) + ",") +
           label("user", account ? as_utf8(account->pw_name) : std::to_string(job.user));
}

// The user can write the counters' file, and so must not be able to flood Prometheus.
LiveCounters checked(const cluster::WorkResult& result) {
    constexpr size_t most_mounts = 100;
    if (!result.failure.empty())
        throw std::runtime_error(result.failure);
    LiveCounters counters = nlohmann::json::parse(result.output);
    if (counters.size() > most_mounts ||
        std::ranges::any_of(counters, [](const auto& mount) { return mount.first.size() > PATH_MAX; }))
        throw std::runtime_error(fmt::format("it has over {} file systems, or an impossible one", most_mounts));
    return counters;
}

void write_metric(std::ostream& out, const Metric& metric, const std::map<std::string, LiveCounters>& jobs) {
    out << fmt::format("# HELP {0} {1}\n# TYPE {0} counter\n", metric.name, metric.help);
    for (const auto& [labels, counters] : jobs) {
        for (const auto& [mount, operations] : counters) {
            for (size_t index = 0; index < metric.operations; ++index) {
                const uint64_t value = operations[index][metric.amount];
                out << fmt::format("{}{{{},{},{}}} {}\n", metric.name, labels, label("mount", mount),
                                   label("operation", cluster::counted_operations[index]),
                                   metric.amount == cluster::nanoseconds ? report::plain_text(report::Seconds{value})
                                                                         : std::to_string(value));
            }
        }
    }
}

int write_metrics(const std::string& name) {
    constexpr size_t at_once = 2; // The node's processors belong to its jobs.
    constexpr double seconds_each = 20;
    OutputFile file(name, {});
    std::vector<cluster::LocalJob> jobs = find_local_jobs(cluster::SlurmJobs::running);
    // Anyone can make directories that look like jobs, and that must not hold up the counters of other users.
    constexpr size_t most_jobs_of_user = 512;
    std::map<uid_t, size_t> jobs_by_user;
    std::set<uid_t> slow_users;
    size_t unread = std::erase_if(jobs, [&](const auto& job) { return ++jobs_by_user[job.user] > most_jobs_of_user; });
    std::map<std::string, LiveCounters> counters; // by labels
    const auto count = [&](size_t index) {
        if (slow_users.contains(jobs[index].user))
            throw std::runtime_error("another job of its user has reached the time limit");
        cluster::become(jobs[index].user);
        std::cout << nlohmann::json(cluster::update_counters(jobs[index].directory));
        return 0;
    };
    cluster::run_in_workers(jobs.size(), at_once, seconds_each, count, [&](size_t index, const auto& result) {
        if (result.was_too_slow)
            slow_users.insert(jobs[index].user);
        try {
            cluster::add_counters(counters[labels_of(jobs[index])], checked(result));
        } catch (const std::exception& error) {
            complain(fmt::format("cannot count '{}': {}", jobs[index].directory.string(), error.what()));
            ++unread;
        }
    });
    for (const Metric& metric : metrics)
        write_metric(file.stream(), metric, counters);
    file.stream() << fmt::format("# HELP {0} Jobs that are left out, because they could not be read.\n"
                                 "# TYPE {0} gauge\n{0} {1}\n",
                                 "iogauge_unread_jobs", unread);
    file.finish();
    return unread == 0 ? 0 : 1;
}

} // namespace

Subcommand add_metrics(CLI::App& app) {
    const auto file = std::make_shared<std::string>();
    CLI::App* command = app.add_subcommand("metrics", "Write the counters of this node's jobs for Prometheus");
    command->add_option("-o,--output", *file, "Replace this file at one stroke; - is standard output, the default")
        ->type_name("FILE");
    return {command, [file] { return write_metrics(*file); }};
}

} // namespace iogauge::cli
