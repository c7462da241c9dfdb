// One file's values of the layers' counters.
#pragma once

#include "command/analysis/job.hpp"
#include "command/output/cell.hpp"

namespace iogauge::report {

class FileCounterCells {
public:
    FileCounterCells(const analysis::FileRow& row, bool timed);
    [[nodiscard]] bool has_record(IoLayer layer) const;
    [[nodiscard]] uint64_t record_id() const;
    // Times are in seconds, as in Darshan. The value is unknown if the file has no such record.
    [[nodiscard]] Cell operator[](const Event& counter) const;

private:
    const analysis::FileRow& row_;
    bool timed_;
    analysis::FileDetail detail_;
    FileRankings rankings_;
};

inline constexpr std::array darshan_modules{Family::posix, Family::mpiio, Family::stdio};

// Returns Darshan's counters, and then the layers' fields that Darshan lacks.
std::vector<const Event*> listed_counters();

} // namespace iogauge::report
