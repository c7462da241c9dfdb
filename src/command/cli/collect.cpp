#include "command/cli/option_kinds.hpp"
#include "command/cli/subcommands.hpp"
#include "command/launch/budget_file.hpp"
#include "command/launch/lustre_layouts.hpp"
#include "command/launch/pack.hpp"
#include "command/launch/removal.hpp"
#include "core/base/cluster.hpp"
#include "core/base/scheduler.hpp"

#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

namespace iogauge::cli {
namespace {

struct CollectOptions {
    std::string directory;
    std::string job;
    std::optional<uint32_t> user;
};

namespace fs = std::filesystem;

// An epilog runs as root, but every path here is the user's to plant a link in.
void become(uid_t user) {
    if (user == geteuid())
        return;
    const passwd* account = getpwuid(user);
    if (!account)
        throw std::runtime_error(fmt::format("there is no user {}", user));
    if (initgroups(account->pw_name, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 || setuid(user) != 0)
        throw std::runtime_error(fmt::format("cannot become user {}: {}", user, std::strerror(errno)));
}

// One pack is enough to tell whose directory it is, and a job may have thousands.
void check_is_for(const fs::path& directory, const std::string& job) {
    for (const auto& entry : fs::directory_iterator(directory)) {
        if (entry.path().extension() != recording::file_suffix)
            continue;
        try {
            if (recording::list_recordings(entry.path()).job == job)
                return;
        } catch (const recording::UnbegunRecording&) {
            continue;
        }
        throw std::runtime_error(fmt::format("'{}' already holds a recording that is not of job {}; choose another "
                                             "place with -o",
                                             directory.string(), job));
    }
}

// False if its process still runs.
bool collect_file(Pack& pack, const fs::path& path) {
    const UnpackedFile file(path);
    try {
        const bool finished = file.is_finished();
        pack.add(file, finished, finished ? std::vector{path} : std::vector<fs::path>{});
        return finished;
    } catch (const recording::UnbegunRecording&) {
        if (!file.has_writers())
            fs::remove(path);
        return true;
    }
}

int collect(const CollectOptions& options) {
    constexpr size_t longest_id = sizeof(recording::PackHeader::job) - 1;
    const std::string job = options.job.empty() ? std::string(find_job_fact(environ, JobFact::id)) : options.job;
    if (job.empty())
        throw std::runtime_error("the environment names no job; give its id with --job");
    become(options.user.value_or(geteuid()));
    std::array<char, PATH_MAX> local{};
    if (!name_job_directory(local, environ, geteuid(), job))
        throw std::runtime_error("IOGAUGE_LOCAL_DIR must be an absolute path");
    if (!fs::exists(fs::symlink_status(local.data()))) {
        complain(fmt::format("nothing to collect: there is no '{}'", local.data()));
        return 0;
    }
    if (!check_private_directory(local.data()))
        throw std::runtime_error(
            fmt::format("will not collect '{}': it is no private directory of user {}", local.data(), geteuid()));
    if (mkdir(options.directory.c_str(), S_IRWXU) != 0 && (errno != EEXIST || !fs::is_directory(options.directory)))
        throw std::runtime_error(fmt::format("cannot create '{}': {}", options.directory, std::strerror(errno)));
    check_is_for(options.directory, job.substr(0, longest_id));

    std::signal(SIGXFSZ, SIG_IGN);
    Pack pack(options.directory, job, true);
    const fs::path budget_file = budget_file_in(local.data());
    uint64_t freed = 0;
    size_t running = 0;
    bool all_read = true;
    std::error_code ignored; // another collector may have finished while this one waited for the pack
    for (const auto& entry : fs::directory_iterator(local.data(), ignored)) {
        const fs::path& path = entry.path();
        if (path == budget_file || path == removed_totals_in(local.data()))
            continue;
        try {
            if (entry.is_symlink())
                throw recording::BadRecording(path, "it is a link");
            const uint64_t stored = stored_memory_of(path);
            const bool has_ended = collect_file(pack, path);
            freed += has_ended ? stored : 0;
            running += has_ended ? 0 : 1;
        } catch (const recording::BadRecording& error) {
            complain(error.what());
            all_read = false;
        }
    }
    pack.commit();
    if (running == 0) {
        fs::remove(budget_file, ignored);
        fs::remove(removed_totals_in(local.data()), ignored);
    } else if (recording::Budget budget; budget.open(budget_file.c_str(), 0)) {
        budget.return_stored(freed);
        budget.shared()->first_pid = 0; // its file may be gone
    }
    fs::remove(local.data(), ignored);
    store_layouts_of_node(options.directory);
    if (running != 0)
        complain(fmt::format("{} of the job's processes still run, and are packed as they stand; collect again later",
                             running));
    return all_read ? 0 : 1;
}

} // namespace

Subcommand add_collect(CLI::App& app) {
    const auto options = std::make_shared<CollectOptions>();
    CLI::App* command =
        app.add_subcommand("collect", "Pack what a job recorded on this node into one file, and clean up");
    add_output_directory(*command, options->directory, "The job's directory, the same on every node")->required();
    command->add_option("--job", options->job, "The job's id (default: the scheduler's)")->type_name("ID");
    add_value(*command, "--uid", ValueRule{ValueRule::id}, setter_of(options->user),
              "For root: the job's user, whom it becomes first")
        ->envname("SLURM_JOB_UID")
        ->type_name("UID");
    return {command, [options] { return collect(*options); }};
}

} // namespace iogauge::cli
