// Merges files by name over processes, which must be added one rank after another.
#pragma once

#include "command/analysis/job.hpp"

#include <unordered_map>

namespace iogauge::analysis {

// What reached the kernel.
Cost cost_of(const FileCounters& counters);
// The layer by which a file's ranks are compared: MPI-IO, or else POSIX, or else stdio.
IoLayer main_layer_of(const FileCounters& counters);
// The end of its last call.
uint64_t last_moment_of(const FileCounters& counters);
// Pipes, sockets and the like have no POSIX record, as in Darshan.
bool has_record(const FileRow& row, const FileDetail& detail, IoLayer layer);
bool costs_more(const FileRow& a, const FileRow& b);
// Whether a 0 means nothing in a row that is `maybe_io_uring`.
bool is_hidden_by_io_uring(const Event& counter);

// Merges what is known of one file, one rank after another.
class DetailMerger {
public:
    void add(int rank, const FileDetail& more);
    FileDetail finish();

private:
    // A rank may come as several programs. This adds them up before it compares the rank with the others.
    class RankFeed {
    public:
        void add(int rank, const RankSpread::Extreme& cost, const RankSpread& own_spread);
        RankSpread finish();

    private:
        RankComparison ranks_;
        std::optional<RankSpread::Extreme> last_;
        std::optional<RankSpread> given_; // by a record that stands for several ranks
    };

    void merge_stated(const FileDetail& more);

    FileDetail detail_;
    ByLayer<RankFeed> feeds_;
    size_t combined_entries_ = 0;
};

class FileMerger {
public:
    explicit FileMerger(LoadOptions options) : options_(std::move(options)) {}

    // The file's times must be in nanoseconds already. Returns its cost.
    Cost add(int rank, const recording::FileData& file, bool maybe_io_uring, uint32_t device_number = 0);
    // Gives the row of other files whatever a process's totals hold beyond what was `attributed` to its files.
    void add_remainder(int rank, const Totals& totals, const Cost& attributed);

    std::deque<FileRow> finish();

private:
    size_t row_for(int rank, std::string_view path);
    void add_detail(size_t index, int rank, FileDetail detail);
    void pack_shared();

    LoadOptions options_;
    int indexed_rank_ = several_ranks;
    std::deque<FileRow> rows_;
    std::unordered_map<std::string_view, size_t> index_;
    // By row: a file that has been met more than once stays unpacked until the end.
    std::unordered_map<size_t, DetailMerger> shared_;
};

} // namespace iogauge::analysis
