// Works out the file systems and the bandwidths of a log's files.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::formats::darshan {

// What one record says of the time in which its bytes were moved.
struct RecordTimes {
    int rank = 0; // In a record of all ranks, the times are those of the slowest.
    bool is_mpi_io = false;
    ByDirection<uint64_t> time{};
};

RecordTimes times_of_record(const analysis::FileDetail& detail, int rank, int ranks);

class FileSystemSums {
public:
    explicit FileSystemSums(analysis::Job& job) : job_(job) {}

    // Gives the row its mount and its `busy_time`.
    void add(analysis::FileRow& row, const std::vector<RecordTimes>& records);
    void finish();

private:
    using RankTimes = std::map<int, ByDirection<uint64_t>>;

    analysis::Job& job_;
    std::map<std::optional<uint32_t>, std::pair<analysis::FileSystem, RankTimes>> by_mount_;
    RankTimes of_job_;
};

} // namespace iogauge::formats::darshan
