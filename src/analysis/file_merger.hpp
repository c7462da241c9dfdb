// Merges files by name over processes, which must be added one rank after another.
#pragma once

#include "analysis/job.hpp"

#include <unordered_map>

namespace iogauge::analysis {

class FileMerger {
public:
    explicit FileMerger(const LoadOptions& options) : options_(options) {}

    // The file's times must be in nanoseconds already. Returns its cost.
    Cost add(int rank, const recording::FileData& file, bool maybe_io_uring);
    // For what a process counted but could not tie to a file.
    void add_unattributed(int rank, const Cost& cost);

    std::deque<FileRow> finish();

private:
    // What is needed only until the last rank has been added.
    struct Pending {
        std::vector<ValueCount> sizes;
        std::vector<ValueCount> strides;
        size_t combined_entries = 0;
        RankComparison posix_ranks;
        RankComparison stdio_ranks;
        std::optional<RankSpread::Extreme> posix_of_last_rank;
        std::optional<RankSpread::Extreme> stdio_of_last_rank;
    };

    size_t row_for(int rank, std::string_view path);
    static void add_detail(FileDetail& detail, Pending& pending, int rank, const recording::FileData& file);

    LoadOptions options_;
    int indexed_rank_ = several_ranks;
    std::deque<FileRow> rows_;
    std::deque<Pending> pending_; // beside `rows_`, if details are wanted
    std::unordered_map<std::string_view, size_t> index_;
};

} // namespace iogauge::analysis
