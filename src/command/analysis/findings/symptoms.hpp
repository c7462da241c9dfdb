// The patterns in a job's I/O, with what a fix would save, rank by rank. Times are in nanoseconds.
#pragma once

#include "command/analysis/findings/patterns.hpp"

namespace iogauge::analysis {

// A fix that saves a third of some calls' time explains all of it.
inline uint64_t explained_by(uint64_t saving) {
    return 3 * saving;
}

// One pattern, over all the files of one program in one lane.
struct Symptom {
    Seen seen = {};
    // These three count only as far as they lie on the critical path.
    uint64_t time = 0;        // its part of the lane's time
    uint64_t at_stake = 0;    // what a fix would save
    uint64_t rough_stake = 0; // the part of that which rests on default costs
    uint64_t runs = 0;        // of the program
    bool has_threads = false; // Several threads made the calls at the same time.
    Example costliest = {};
    uint64_t costliest_time = 0;
    int rank = 0;                    // the process that used the costliest file
    std::optional<Costs> costs = {}; // of that file's file system

    void add(const Symptom& more);
    [[nodiscard]] uint64_t explained_time() const { return std::min(time, explained_by(at_stake)); }
};

// A lane is a sequence of work whose times add up: an MPI rank, or the critical path through all other processes.
struct Lane {
    int rank = 0;
    bool is_mpi = false;
    using ByPatternAndProgram = std::map<std::pair<Pattern, std::string>, Symptom>;
    ByPatternAndProgram symptoms = {};
    ByPatternAndProgram on_users_files = {}; // those of system tools again, without their calls on the system's files

    void add(const Lane& more);
    // Over all programs.
    [[nodiscard]] Symptom total(Pattern pattern) const;
    // The time in all patterns that are `wanted`.
    [[nodiscard]] uint64_t time_in(bool (*wanted)(Pattern)) const;
    // Without collective MPI-IO.
    [[nodiscard]] uint64_t own_io_time() const;
};

// The system calls on a file that several MPI ranks used.
struct SharedFile {
    std::string path;
    uint64_t ranks = 0;
    uint64_t calls = 0;
    uint64_t bytes = 0;
    RankSpread::Extreme busiest;
    uint64_t collective_time = 0; // summed over the ranks
    Direction direction = writing;
};

struct Symptoms {
    std::vector<Lane> lanes;
    uint64_t mpi_ranks = 0; // including ranks that have no lane
    Lane of_other_ranks;    // what each of those did
    std::vector<SharedFile> shared_files;
    std::map<std::string, std::string_view> languages; // by the program's path
    uint64_t last_moment = 0;
};

// If `more` `follows` the other job, the times of equal ranks add up. Otherwise its lanes ran beside the others.
void join(Symptoms& into, const Symptoms& more, bool follows);

} // namespace iogauge::analysis
