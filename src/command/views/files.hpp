// The files view.
#pragma once

#include "command/analysis/job.hpp"
#include "command/output/table.hpp"
#include "core/model/event.hpp"

namespace iogauge::report {

struct FilesOptions {
    std::vector<std::string> include;
    std::vector<std::string> exclude;
    bool per_rank = false;
    bool counters = false; // Darshan's, as further columns
    size_t top = 0;        // rows of text; 0 for all

    [[nodiscard]] bool selects(const analysis::FileRow& row) const;
};

// Whatever gets no row of its own is folded into one that says so, and the rows add up to the total.
void write_files_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);
void write_files_table(std::ostream& out, const analysis::Job& job, const FilesOptions& options, Format format);
void write_darshan_text(std::ostream& out, const analysis::Job& job, const FilesOptions& options);

// One file's values of Darshan's counters.
class FileCounterCells {
public:
    FileCounterCells(const analysis::FileRow& row, bool timed);
    [[nodiscard]] bool has_record(IoLayer layer) const;
    [[nodiscard]] uint64_t record_id() const;
    // In Darshan's units: times are in seconds. Unknown if the file has no such record.
    [[nodiscard]] Cell operator[](const Event& counter) const;

private:
    const analysis::FileRow& row_;
    bool timed_;
    analysis::FileDetail detail_;
    FileRankings rankings_;
};

inline constexpr std::array darshan_modules{Family::posix, Family::mpiio, Family::stdio};

} // namespace iogauge::report
