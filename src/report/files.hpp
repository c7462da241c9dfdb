// The files view.
#pragma once

#include "analysis/job.hpp"
#include "model/event.hpp"
#include "report/table.hpp"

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

// One of Darshan's counters, in its units: times are in seconds. Unknown if the file has no such record.
Cell counter_cell(const analysis::FileRow& row, const Event& counter, bool timed);

} // namespace iogauge::report
