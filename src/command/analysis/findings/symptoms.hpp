// Gathers the evidence for a job's I/O findings, rank by rank, while the files' counters are read. Times are in
// nanoseconds.
#pragma once

#include "command/analysis/findings/patterns.hpp"

#include <memory>
#include <unordered_map>

namespace iogauge::analysis {

// One pattern, over all of a lane's files.
struct Symptom {
    Amounts amounts;
    int rank = 0;        // the process that used the costliest file
    std::string program; // that process's, if it is known
    uint64_t processes = 0;
    // The costliest file.
    std::string path;
    FilePattern in_file;
};

// A lane is a sequence of work whose times can be added up. It is either an MPI rank, or other processes that ran one
// after another, such as a script's commands.
struct Lane {
    int rank = 0;
    bool is_mpi = false;
    bool has_threads = false; // Several threads did I/O concurrently.
    ByPattern<Symptom> symptoms{};
    std::map<std::string, ByPattern<Symptom>> by_program = {}; // the parts of `symptoms` outside MPI programs
    // Time in metadata calls that may have been slow or may have waited for locks; the counters cannot tell which.
    uint64_t unjudged_time = 0;

    [[nodiscard]] uint64_t at_stake(Pattern pattern) const { return symptoms[pattern].amounts.at_stake; }
    [[nodiscard]] uint64_t plain_time() const;
    // Returns the time in transfers and metadata calls on storage, excluding collective MPI-IO.
    [[nodiscard]] uint64_t io_time() const;
};

inline bool has_more_bytes(uint64_t stragglers, uint64_t others) {
    return ratio(others, stragglers) < 0.8;
}

struct Symptoms {
    std::vector<Lane> lanes;
    uint64_t mpi_ranks = 0;            // including ranks that have no lane
    ByPattern<Amounts> of_mpi_ranks{}; // summed over all MPI ranks
    uint64_t last_moment = 0;
};

// If `more` `follows` the other job, the times of equal ranks add up. Otherwise its lanes ran beside the others.
void join(Symptoms& into, const Symptoms& more, bool follows);

// What a recording knows of one program's run, beyond its files.
struct ProgramFacts {
    Totals totals;
    std::vector<Totals> threads;
    Interval life;               // its end is 0 if unknown
    bool has_operations = false; // If unset, `other_metadata` has no parts.
    std::string program = {};
};

class SymptomCollector {
public:
    // All of a file's layers must come in one call.
    void add_file(int rank, bool is_mpi, const recording::FileData& file);
    // For a record that sums all the `ranks` of an MPI job. `slowest` is for the outermost layer.
    void add_shared_file(const recording::FileData& file, uint64_t ranks, const RankSpread::Extreme& slowest);
    // May be called after a program's files have been added. MPI ranks must come in rank order, and other processes in
    // the order in which they started.
    void end_program(int rank, bool is_mpi, const ProgramFacts& facts);

    std::shared_ptr<const Symptoms> finish(uint64_t mpi_ranks);

private:
    // The ranks' plain time (see Pattern::plain_reads) on one file, which is used to find a straggler.
    struct Sharing {
        std::string path; // empty until a second rank uses the file
        uint64_t ranks = 0;
        RankSpread::Extreme all; // its rank is the last one added
        RankSpread::Extreme slowest;
    };
    struct Pending {
        Lane lane;
        uint64_t waiting = 0; // metadata time on files that are not storage, such as opening a FIFO
        Symptom own_lookups;  // the part of a metadata storm that is not on the system's files
    };

    Lane& pending_lane(int rank, bool is_mpi);
    Lane& lane_for(int rank, bool is_mpi, Interval life);
    static void note_straggler(const Sharing& file, Lane& lane);

    Symptoms symptoms_;
    std::map<int, Pending> pending_;
    Lane every_rank_;
    std::unordered_map<uint64_t, Sharing> sharing_; // by record id
    std::optional<int> last_rank_;
    size_t last_lane_ = 0;
    uint64_t last_end_ = 0;
    std::multimap<uint64_t, size_t> free_lanes_; // by the time at which the lane became free
};

} // namespace iogauge::analysis
