// Adds up the selected jobs, by job, user, program, file system and finding.
#pragma once

#include "command/jobs/jobs.hpp"
#include "core/model/heat.hpp"

#include <map>

namespace iogauge::jobs {

// It stops at the largest number, since a damaged input can give any count.
inline uint64_t sum_of(uint64_t one, uint64_t other) {
    return one + std::min(other, UINT64_MAX - one);
}

struct Use {
    uint64_t jobs = 0;
    Traffic traffic;
    uint64_t time = 0;
    double core_hours = 0; // at stake in findings
    bool has_gap = false;
    bool lacks_metadata = false;
    bool lacks_time = false;
    bool is_estimate = false; // Only a part of some interval lies between the two times.

    Use& operator+=(const Use& other);
};

struct JobUse {
    std::string id;
    std::string user;
    std::string program;
    std::string status;
    double start = 0;
    double end = 0;
    uint64_t ranks = 0;
    Use use;
};

using UseByName = std::map<std::string, Use>;

struct Sums {
    std::vector<JobUse> jobs;
    UseByName users;
    UseByName programs;
    UseByName mounts;
    UseByName findings;
    Use total;
    size_t jobs_with_gaps = 0;
    std::vector<std::string> remarks; // on names that were asked for, and that no job has
};

Sums add_up(const std::filesystem::path& database, const Selection& selection);

} // namespace iogauge::jobs
