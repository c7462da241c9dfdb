// An archive holds each job's recording as DATE/JOBID.UID, and a link JOBID to it.
#pragma once

#include "command/cluster/local_jobs.hpp"

#include <optional>

namespace iogauge::cluster {

struct Archive {
    std::filesystem::path root;
    std::optional<gid_t> group; // which may read the recordings
};

// Makes the job's directory for its user, unless another node has, and returns it. Anyone can make up a job's id, so
// the link is taken from another user only if `is_vouched_for`, that is if the scheduler has named the job.
std::filesystem::path prepare_place(const Archive& archive, const LocalJob& job, bool is_vouched_for);

} // namespace iogauge::cluster
