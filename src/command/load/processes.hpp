// Which files of a recording belong to which process, and what became of it.
#pragma once

#include "command/analysis/job.hpp"
#include "command/load/running.hpp"

namespace iogauge::analysis {

// One program's run in a process: exec starts the next.
struct Image {
    recording::Stored stored;
    recording::Header header;
    bool packed_while_running = false;
    bool is_running = false;      // when `header` was read
    bool became_launcher = false; // by exec
    size_t process = 0;           // The images of one process have the same number, and so does nothing else.
};

struct ProcessImages {
    // The MPI rank. Other processes follow the job's ranks, in the order of their starts.
    int rank = 0;
    std::vector<Image> images;
};

struct Inventory {
    std::vector<Image> launchers;         // iogauge's own, by rank
    std::vector<Image> job_launchers;     // mpirun and its helpers
    std::vector<ProcessImages> processes; // by rank
    std::vector<RankRange> missing_ranks;
    std::vector<std::string> errors;
    std::vector<std::string> unbegun;
    size_t process_count = 0;
    uint64_t lost_files = 0;
    bool is_part_of_recording = false;

    [[nodiscard]] std::vector<const Image*> in_merging_order() const;
    [[nodiscard]] int64_t start_realtime_ns() const;
};

// With `helpers_as_rank_0`, processes that are no ranks get that number and none of their own.
Inventory take_inventory(std::span<const std::filesystem::path> inputs, bool helpers_as_rank_0 = false);

// Makes moments count from the job's start.
Timebase timebase_of(const recording::Header& header, int64_t job_start_realtime_ns);

// As far as the header can tell. `is_running` is that of its image.
Fate fate_of(const recording::Header& header, bool is_running);

} // namespace iogauge::analysis
