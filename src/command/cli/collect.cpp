#include "command/cli/option_kinds.hpp"
#include "command/cli/subcommands.hpp"
#include "command/cluster/archive.hpp"
#include "command/cluster/collection.hpp"
#include "command/cluster/workers.hpp"
#include "core/base/clock.hpp"
#include "core/base/cluster.hpp"
#include "core/base/scheduler.hpp"
#include "core/base/text.hpp"

#include <fmt/format.h>
#include <grp.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;
using cluster::LocalJob;

struct CollectOptions {
    std::string directory;
    std::string archive;
    std::string group;
    std::string job;
    std::optional<uint32_t> user;
    bool all = false;
    double seconds = 0;
};

std::optional<gid_t> group_named(const std::string& name) {
    if (const group* found = name.empty() ? nullptr : getgrnam(name.c_str()))
        return found->gr_gid;
    if (const auto number = parse_count(name); name.empty() || (number && *number < UINT32_MAX))
        return number;
    throw std::runtime_error(fmt::format("--group: there is no group '{}'", name));
}

// The job that the options or the scheduler name, if they do.
std::optional<LocalJob> named_job(const CollectOptions& options) {
    JobName buffer{};
    const std::string id = options.job.empty() ? std::string(name_job(environ, buffer)) : options.job;
    if (id.empty())
        return std::nullopt;
    const uid_t user = options.user.value_or(geteuid());
    std::array<char, PATH_MAX> local{};
    if (!name_job_directory(local, environ, user, id))
        throw std::runtime_error("IOGAUGE_LOCAL_DIR must be an absolute path");
    return LocalJob{local.data(), user, id};
}

// This runs in a worker, since the archive's file system, or the server that knows users and groups, may hang.
int collect_job(const LocalJob& job, bool is_named, const CollectOptions& options) {
    cluster::Destination destination{options.directory, !options.archive.empty()};
    if (!options.archive.empty())
        destination.directory = prepare_place({options.archive, group_named(options.group)}, job, is_named);
    cluster::become(job.user);
    return collect(job, destination) ? 0 : 1;
}

class Collector {
public:
    explicit Collector(const CollectOptions& options) : options_(options) {}

    void collect(const LocalJob& job, bool is_named) {
        const auto is_running = [&] {
            cluster::become(job.user);
            return has_running_process(job) ? 1 : 0;
        };
        // A job that hangs takes only half of the time that is left, and no more of its user's jobs are tried.
        const double share = is_named ? 1 : 0.5;
        if (is_named || (!slow_users_.contains(job.user) && run(job, share, is_running) == 0))
            has_failed_ |= run(job, share, [&] { return collect_job(job, is_named, options_); }) != 0;
    }

    [[nodiscard]] bool has_failed() const { return has_failed_; }
    [[nodiscard]] double seconds_left() const {
        return options_.seconds - static_cast<double>(clock_ns(CLOCK_MONOTONIC) - start_ns_) / ns_per_second;
    }

private:
    int run(const LocalJob& job, double share, const std::function<int()>& work) {
        cluster::WorkResult result;
        cluster::run_in_workers(
            1, 1, share * seconds_left(), [&](size_t) { return work(); },
            [&](size_t, const auto& ended) { result = ended; });
        std::cerr << result.output;
        if (!result.failure.empty())
            complain(fmt::format("{}; what was not collected stays in '{}'", result.failure, job.directory.string()));
        has_failed_ |= !result.failure.empty();
        if (result.was_too_slow)
            slow_users_.insert(job.user);
        return result.status;
    }

    const CollectOptions& options_;
    std::set<uid_t> slow_users_;
    int64_t start_ns_ = clock_ns(CLOCK_MONOTONIC);
    bool has_failed_ = false;
};

int collect(const CollectOptions& options) {
    if (options.directory.empty() == options.archive.empty())
        throw UsageError("give either -o DIR or --archive ROOT; see iogauge collect --help");
    if (options.archive.empty() && (options.all || !options.group.empty()))
        throw UsageError(fmt::format("{} needs --archive", options.all ? "--all" : "--group"));
    Collector collector(options);
    const std::optional<LocalJob> named = named_job(options);
    if (!named && !options.all)
        throw std::runtime_error("the environment names no job; give its id with --job");
    if (named && fs::exists(fs::symlink_status(named->directory)))
        collector.collect(*named, true);
    else if (!options.all)
        complain(fmt::format("nothing to collect: there is no '{}'", named->directory.string()));
    if (!options.all)
        return collector.has_failed() ? 1 : 0;

    for (const LocalJob& job : find_local_jobs(cluster::SlurmJobs::ended)) {
        if (named && job.directory == named->directory)
            continue;
        if (collector.seconds_left() <= 0)
            throw std::runtime_error("the time limit was reached, and some jobs are left; collect again");
        collector.collect(job, false);
    }
    cluster::remove_collected_slurm_directories();
    return collector.has_failed() ? 1 : 0;
}

} // namespace

Subcommand add_collect(CLI::App& app) {
    const auto options = std::make_shared<CollectOptions>();
    CLI::App* command =
        app.add_subcommand("collect", "Pack what a job recorded on this node into one file, and clean up");
    add_output_directory(*command, options->directory, "The job's directory, the same on every node");
    command->add_option("--archive", options->archive, "In place of -o: compress it, and file it here by date")
        ->type_name("ROOT");
    command->add_option("--group", options->group, "Let this group read what is archived")->type_name("GROUP");
    add_switch(*command, "--all", options->all, "Also archive every job that was left behind, and no longer runs");
    add_time_limit(*command, options->seconds, 60, "Give up after this long");
    command->add_option("--job", options->job, "The job's id (default: the scheduler's)")->type_name("ID");
    add_value(*command, "--uid", ValueRule{ValueRule::id}, setter_of(options->user),
              "For root: the job's user, whom it becomes first")
        ->envname("SLURM_JOB_UID")
        ->type_name("UID");
    return {command, [options] { return collect(*options); }};
}

} // namespace iogauge::cli
