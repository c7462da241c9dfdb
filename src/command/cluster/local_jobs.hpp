// The directories in which jobs record on this node.
#pragma once

#include <filesystem>
#include <sys/types.h>
#include <vector>

namespace iogauge::cluster {

struct LocalJob {
    std::filesystem::path directory;
    uid_t user = 0;
    std::string id;

    // The id of the job, or of its component, for which Slurm's plug-in has made the directory's parent. Empty unless
    // that still runs.
    [[nodiscard]] std::string running_slurm_job() const;
};

enum class SlurmJobs : uint8_t { running, ended };

// Root finds those of all users, and anyone else their own. Of the jobs of Slurm's plug-in, it finds only the wanted.
std::vector<LocalJob> find_local_jobs(SlurmJobs wanted);

// Removes the plug-in's directories of ended jobs, if they hold no more recordings.
void remove_collected_slurm_directories();

} // namespace iogauge::cluster
