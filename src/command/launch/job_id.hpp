// What tells one parallel job from another, so that its ranks can share a recording and keep others out.
#pragma once

#include <string>

namespace iogauge::cli {

struct JobId {
    std::string text;      // The same for all ranks, and fit for a file name. It is empty if the launcher gives none.
    bool may_recur = true; // A later job may have the same text.
};

// Of the job that this process is a rank of.
const JobId& job_id();

// Keeps letters and digits, and at most 64 of them.
std::string plain_name(std::string text);

} // namespace iogauge::cli
