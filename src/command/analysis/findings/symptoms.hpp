// The evidence on a job's I/O, gathered for each rank while its files stream past. Times are in nanoseconds.
#pragma once

#include "command/analysis/findings/patterns.hpp"

#include <memory>
#include <unordered_map>

namespace iogauge::analysis {

// One pattern, over all of a lane's files.
struct Symptom {
    Amounts amounts;
    int rank = 0; // the process that gave most
    uint64_t processes = 0;
    // The costliest file.
    std::string path;
    FilePattern in_file;
};

// Work whose times add up: an MPI rank, or other processes that ran one after another, like a script's commands.
struct Lane {
    int rank = 0;
    bool is_mpi = false;
    bool has_threads = false; // that did I/O side by side
    ByPattern<Symptom> symptoms{};
    uint64_t unjudged_time = 0; // in many metadata calls that were slow, or else waited for locks

    [[nodiscard]] uint64_t at_stake(Pattern pattern) const { return symptoms[pattern].amounts.at_stake; }
    [[nodiscard]] uint64_t plain_time() const;
    // On storage, but for collective MPI-IO.
    [[nodiscard]] uint64_t io_time() const;
};

inline bool has_more_bytes(uint64_t stragglers, uint64_t others) {
    return ratio(others, stragglers) < 0.8;
}

struct Symptoms {
    std::vector<Lane> lanes;
    uint64_t mpi_ranks = 0;            // with those that have no lane
    ByPattern<Amounts> of_mpi_ranks{}; // summed over all those
    uint64_t last_moment = 0;
};

// What a recording knows of one program's run, beyond its files.
struct ProgramFacts {
    Totals totals;
    std::vector<Totals> threads;
    Interval life; // its end is 0 if unknown
};

class SymptomCollector {
public:
    // All of a file's layers must come in one call.
    void add_file(int rank, bool is_mpi, const recording::FileData& file);
    // For a record that sums all the `ranks` of an MPI job. `slowest` is for the outermost layer.
    void add_shared_file(const recording::FileData& file, uint64_t ranks, const RankSpread::Extreme& slowest);
    // Optional, after each program's files. Ranks come in order, and other processes in the order of their starts.
    void end_program(int rank, bool is_mpi, const ProgramFacts& facts);

    std::shared_ptr<const Symptoms> finish(uint64_t mpi_ranks);

private:
    // The plain time on one file.
    struct Sharing {
        std::string path; // from the second rank on
        uint64_t ranks = 0;
        RankSpread::Extreme all; // its rank is the last one added
        RankSpread::Extreme slowest;
    };
    struct Pending {
        Lane lane;
        uint64_t waiting = 0; // metadata time on what is no storage, as in opening a FIFO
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
    std::multimap<uint64_t, size_t> free_lanes_; // by the moment since when
};

} // namespace iogauge::analysis
