#include "command/cluster/local_jobs.hpp"

#include "core/base/cluster.hpp"
#include "core/base/slurm_files.hpp"
#include "core/base/text.hpp"
#include "core/model/variables.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace iogauge::cluster {
namespace {

namespace fs = std::filesystem;

// Empty for anything but a directory, and so for a link to one.
std::optional<uid_t> owner_of_directory(const fs::path& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) ? std::optional(status.st_uid) : std::nullopt;
}

std::vector<fs::path> entries_of(const fs::path& directory) {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error); !error && entry != end(entry); entry.increment(error))
        entries.push_back(entry->path());
    std::ranges::sort(entries);
    return entries;
}

std::vector<fs::path> local_parents() {
    const std::string_view chosen = find_variable(environ, variables::local_directory.name);
    if (!chosen.empty() && !chosen.starts_with('/'))
        throw std::runtime_error("IOGAUGE_LOCAL_DIR must be an absolute path");
    if (!chosen.empty())
        return {chosen};
    return {default_local_directory, slurm::default_parent};
}

// Only root can make or replace the plug-in's directories, so their paths are safe to follow.
std::vector<fs::path> slurm_directories(std::string_view prefix) {
    std::vector<fs::path> found;
    for (const fs::path& parent : local_parents()) {
        const auto is_wanted = [&](const fs::path& path) {
            struct stat above {};
            return path.filename().native().starts_with(prefix) && stat(path.parent_path().c_str(), &above) == 0 &&
                   above.st_uid == 0 && (above.st_mode & (S_IWGRP | S_IWOTH)) == 0 && owner_of_directory(path);
        };
        std::ranges::copy_if(is_wanted(parent) ? std::vector{parent} : entries_of(parent), std::back_inserter(found),
                             is_wanted);
    }
    return found;
}

std::vector<LocalJob> jobs_in(const fs::path& parent) {
    std::vector<LocalJob> jobs;
    // A user could swap another user's job in their own directory for a link.
    const uid_t keeper = owner_of_directory(parent).value_or(0);
    for (const fs::path& path : entries_of(parent)) {
        const std::string name = path.filename();
        const auto owner = owner_of_directory(path);
        if (!owner)
            continue;
        const std::string prefix = "iogauge-" + std::to_string(*owner) + "-job-";
        if (name.starts_with(prefix) && name != prefix && (keeper == 0 || keeper == *owner) &&
            (geteuid() == 0 || geteuid() == *owner))
            jobs.push_back({path, *owner, name.substr(prefix.size())});
    }
    return jobs;
}

} // namespace

std::string LocalJob::running_slurm_job() const {
    const std::string parent = directory.parent_path().filename();
    std::string_view rest = parent;
    return consume(rest, slurm::running_prefix) && parse_count(rest) ? std::string(rest) : "";
}

std::vector<LocalJob> find_local_jobs(SlurmJobs wanted) {
    std::vector<fs::path> parents = local_parents();
    for (const fs::path& path :
         slurm_directories(wanted == SlurmJobs::running ? slurm::running_prefix : slurm::ended_prefix))
        if (std::ranges::count(parents, path) == 0)
            parents.push_back(path);
    std::vector<LocalJob> jobs;
    for (const fs::path& parent : parents)
        std::ranges::move(jobs_in(parent), std::back_inserter(jobs));
    return jobs;
}

void remove_collected_slurm_directories() {
    for (const fs::path& directory : slurm_directories(slurm::ended_prefix)) {
        if (geteuid() != 0 || !jobs_in(directory).empty())
            continue;
        for (const fs::path& entry : entries_of(directory))
            unlink(entry.c_str());
        rmdir(directory.c_str());
    }
}

} // namespace iogauge::cluster
