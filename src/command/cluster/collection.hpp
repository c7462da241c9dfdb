// Moves what a job has recorded on this node into the job's recording. All this runs as the job's user.
#pragma once

#include "command/cluster/local_jobs.hpp"

namespace iogauge::cluster {

struct Destination {
    std::filesystem::path directory;
    bool is_in_archive = false;
};

bool has_running_process(const LocalJob& job);

// Complains of each file that cannot be read, and then returns false. Throws on any other failure.
bool collect(const LocalJob& job, const Destination& destination);

} // namespace iogauge::cluster
