// Merges files by name over processes, which must be added one rank after another.
#pragma once

#include "command/analysis/job.hpp"

#include <unordered_map>

namespace iogauge::analysis {

// What reached the kernel.
Cost cost_of(const FileCounters& counters);
Cost cost_of(const recording::FileData& file);
Cost cost_of(const Operations& operations);
Operations operations_of(const recording::FileData& file);
// The layer by which a file's ranks are compared: MPI-IO, or else POSIX, or else stdio.
IoLayer main_layer_of(const FileCounters& counters);
// The share of the threads' summed time in transfers that passed one call after another, and not in parallel.
double serial_share(std::vector<std::pair<uint32_t, ByDirection<Effort>>> threads, Direction direction);
// The end of its last call.
uint64_t last_moment_of(const FileCounters& counters);
// Pipes, sockets and the like have no POSIX record, as in Darshan.
bool has_record(const FileRow& row, const FileDetail& detail, IoLayer layer);
// Costs are ordered by time, and where there is none, by bytes and then by calls.
std::array<uint64_t, 4> weight_of(const Cost& cost);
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

    // The program that the next files are those of.
    struct User {
        int rank = 0;
        int group = 0; // see SlowestTimes
        std::optional<uint32_t> process = {};
        bool has_unseen_ring_io = false;
    };

    // The file's times must be in nanoseconds already. Returns its cost.
    Cost add(const User& user, const recording::FileData& file, uint32_t device_number = 0);
    // Gives the row of other files whatever a process's totals hold beyond what was `attributed` to its files.
    void add_remainder(int rank, const Totals& totals, const Cost& attributed);

    // Fills in the job's `files` and `unlisted_names`.
    void finish(Job& job);

private:
    size_t row_for(int rank, std::string_view path);
    size_t add_to_row(const User& user, const recording::FileData& file, std::string_view path, const Cost& cost);
    void add_detail(size_t index, int rank, FileDetail detail);
    void pack_shared();

    LoadOptions options_;
    int indexed_rank_ = several_ranks;
    std::deque<FileRow> rows_;
    std::vector<bool> is_listed_;
    SlowestTimes busy_times_; // by row and direction
    std::unordered_map<std::string_view, size_t> index_;
    // By row: a file that has been met more than once stays unpacked until the end.
    std::unordered_map<size_t, DetailMerger> shared_;
};

} // namespace iogauge::analysis
