#include "command/analysis/findings/patterns.hpp"

#include "command/analysis/job.hpp"
#include "command/analysis/path_kinds.hpp"

#include <numeric>

namespace iogauge::analysis {
namespace {

using recording::FileData;

// Counters hold one time for all of a file's calls. To divide it, a call is taken to cost as much as moving
// `call_bytes`, and the bytes to need at least the time that `bytes_per_ns` gives them.
struct CostModel {
    uint64_t largest_small; // an edge of the size histogram
    double call_bytes;
    double bytes_per_ns;
};
// The kernel reads ahead and merges writes when calls are consecutive, so less can be gained than for scattered calls.
constexpr CostModel in_order{10 << 10, 4 << 10, 1};
constexpr CostModel scattered{100 << 10, 16 << 10, 8};
constexpr CostModel syncing{1 << 20, 256 << 10, 8};

// One layer's calls in one direction.
struct Calls {
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t time = 0;
    const SizeHistogram* sizes = nullptr; // if null, all are taken to have the mean size
    std::span<const ValueCount> common_sizes = {};
};

uint64_t sum_of(std::span<const uint64_t> counts) {
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

// Returns the total time with the slowest call replaced by the mean of the others, so that a single stall does not
// cause a finding.
uint64_t usual_time(uint64_t time, uint64_t slowest, uint64_t calls) {
    return calls < 2 ? time : std::min(time, scaled(excess(time, slowest), ratio(calls, calls - 1)));
}

template <class Side>
Calls calls_of(const Side& side, std::span<const ValueCount> common_sizes) {
    const uint64_t count = sum_of(side.sizes);
    return {count, side.bytes, usual_time(side.time, side.slowest_time, count), &side.sizes, common_sizes};
}

Amounts small_ones(const Calls& calls, uint64_t largest) {
    if (!calls.sizes)
        return calls.bytes / calls.count <= largest ? Amounts{.calls = calls.count, .bytes = calls.bytes} : Amounts{};
    Amounts small;
    for (size_t bucket = 0; bucket <= size_bucket(largest); ++bucket) {
        small.calls += (*calls.sizes)[bucket];
        small.bytes += (*calls.sizes)[bucket] * size_bucket_edges[bucket];
    }
    Amounts known;
    for (const ValueCount& size : calls.common_sizes) {
        // The table holds the sizes of both directions.
        if (size.key != 0 && size.key - 1 <= largest && (*calls.sizes)[size_bucket(size.key - 1)] != 0) {
            known.calls += size.count;
            known.bytes += size.count * (size.key - 1);
        }
    }
    if (known.calls != 0)
        small.bytes = std::min(small.bytes, scaled(known.bytes, ratio(small.calls, known.calls)));
    small.bytes = small.calls == calls.count ? calls.bytes : std::min(small.bytes, calls.bytes);
    return small;
}

// Estimates what merging the small calls into larger ones would save, if `needed` calls must remain.
Amounts waste_in(const Calls& calls, uint64_t needed, const CostModel& model) {
    Amounts small = calls.count != 0 ? small_ones(calls, model.largest_small) : Amounts{};
    if (small.calls <= needed)
        return {};
    const auto weight = [&](uint64_t count, uint64_t bytes) {
        return static_cast<double>(count) * model.call_bytes + static_cast<double>(bytes);
    };
    const double whole = weight(calls.count, calls.bytes);
    small.spent = scaled(calls.time, weight(small.calls, small.bytes) / whole);
    small.at_stake = std::min(scaled(calls.time, weight(small.calls - needed, 0) / whole),
                              excess(small.spent, scaled(small.bytes, 1 / model.bytes_per_ns)));
    return small;
}

class Examination {
public:
    Examination(const FileData& file, uint64_t ranks)
        : file_(file), counters_(file.counters), ranks_(ranks),
          opens_(std::max(ranks, counters_.open_seek_stat.opens + counters_.stream.opens)),
          is_one_file_(file.path != recording::other_files) {}

    ByPattern<FilePattern> run() {
        const auto& [mpi_reads, mpi_writes] = counters_.mpi.transfers;
        const bool through_mpi = sum_of(mpi_reads.calls) + sum_of(mpi_writes.calls) != 0;
        const uint64_t syncs_within_writes = examine_syncs();
        for (const Direction direction : directions) {
            const uint64_t not_transferring = direction == writing ? syncs_within_writes : 0;
            if (through_mpi)
                examine_mpiio(direction, not_transferring);
            else
                examine_posix(direction, not_transferring);
            examine_stream(direction);
        }
        examine_metadata();
        const FileTraffic all = traffic(through_mpi);
        for (FilePattern& pattern : found_) {
            pattern.traffic = all;
            pattern.is_collective = is_collective(pattern.direction);
        }
        return found_;
    }

private:
    static Pattern small(Direction direction) {
        return direction == reading ? Pattern::small_reads : Pattern::small_writes;
    }

    [[nodiscard]] FileTraffic traffic(bool through_mpi) const {
        FileTraffic all{.sync_time = through_mpi ? counters_.mpi.sync_time : counters_.dup_map_sync_rename.sync_time,
                        .ranks = ranks_};
        for (const Direction direction : directions) {
            const MpiTransfers& mpi = counters_.mpi.transfers[direction];
            const Transfers& posix = counters_.transfers[direction];
            const StreamTransfers& stream = counters_.stream.transfers[direction];
            const bool is_seen = stream.kernel_calls != 0;
            all.calls[direction] =
                through_mpi ? sum_of(mpi.calls) : posix.calls() + (is_seen ? stream.kernel_calls : stream.calls);
            all.bytes += through_mpi ? mpi.bytes : posix.bytes + (is_seen ? stream.kernel_bytes : stream.bytes);
            all.time += through_mpi ? mpi.time : posix.time + stream.time;
        }
        return all;
    }

    // Each open of the file needs at least one transfer, and a reader needs one more to find the end of the file.
    [[nodiscard]] uint64_t needed_calls(Direction direction) const { return opens_ * (direction == reading ? 2 : 1); }

    uint64_t claim(Pattern pattern, Direction direction, const Amounts& amounts) {
        FilePattern& found = found_[pattern];
        if (amounts.at_stake == 0)
            return 0;
        if (amounts.at_stake > found.amounts.at_stake)
            found.direction = direction;
        add_sums(found.amounts, amounts);
        found.amounts.reads += direction == reading ? amounts.calls : 0;
        found.amounts.files = 1;
        return amounts.at_stake;
    }

    void leave_plain(Direction direction, uint64_t time, uint64_t bytes) {
        claim(direction == reading ? Pattern::plain_reads : Pattern::plain_writes, direction,
              {.at_stake = time, .spent = time, .bytes = bytes});
    }

    // Returns how much of the writes' time was really spent syncing: Darshan does not tell the two apart.
    uint64_t examine_syncs() {
        const uint64_t syncs =
            std::max(counters_.dup_map_sync_rename.fsyncs + counters_.dup_map_sync_rename.fdsyncs, counters_.mpi.syncs);
        if (syncs == 0)
            return 0;
        const Transfers& writes = counters_.transfers[writing];
        constexpr uint64_t writes_worth_a_sync = 100;
        const uint64_t measured = std::max(counters_.dup_map_sync_rename.sync_time, counters_.mpi.sync_time);
        const uint64_t weight = syncs * writes_worth_a_sync;
        const uint64_t estimated = measured != 0 ? 0 : scaled(writes.time, ratio(weight, weight + writes.calls()));
        const uint64_t bytes =
            std::max(writes.bytes + counters_.stream.transfers[writing].bytes, counters_.mpi.transfers[writing].bytes);
        const uint64_t time = measured + estimated;
        const uint64_t claimed = claim(Pattern::frequent_syncs, writing, waste_in({syncs, bytes, time}, 0, syncing));
        if (!is_collective(writing))
            leave_plain(writing, excess(time, claimed), 0);
        return estimated;
    }

    // Subtracts the time spent rereading bytes from `calls`, and returns that time. Reading as many bytes as the
    // process itself wrote does not count as rereading.
    uint64_t examine_rereading(Calls& calls, uint64_t bytes, uint64_t max_byte) {
        const uint64_t written = counters_.transfers[writing].bytes + counters_.stream.transfers[writing].bytes;
        const uint64_t distinct = std::max((max_byte + 1) * ranks_, written);
        if (!is_one_file_ || max_byte == 0 || bytes / 2 < distinct)
            return 0;
        const uint64_t again = scaled(calls.time, 1 - ratio(distinct, bytes));
        claim(Pattern::rereading, reading,
              {.at_stake = again, .spent = calls.time, .calls = calls.count, .bytes = bytes, .baseline = distinct});
        calls.time = excess(calls.time, again);
        return again;
    }

    // Returns the most common stride if the four most common ones explain at least half of the jumps, and otherwise 0.
    [[nodiscard]] uint64_t regular_gap(uint64_t jumps) const {
        std::vector<ValueCount> gaps = file_.tables[strides_table];
        const TopFour common = top_four(std::span(gaps).first(combine_values(gaps)));
        uint64_t regular = 0;
        for (const Common& gap : common)
            regular += gap.count;
        return ratio(regular, jumps) >= 0.5 ? common[0].value : 0;
    }

    void examine_posix(Direction direction, uint64_t not_transferring) {
        const Transfers& side = counters_.transfers[direction];
        Calls calls = calls_of(side, file_.tables[sizes_table]);
        if (calls.count == 0)
            return;
        calls.time = excess(calls.time, not_transferring);
        uint64_t claimed = direction == reading ? examine_rereading(calls, side.bytes, side.max_byte) : 0;

        const uint64_t jumps = excess(calls.count, side.consecutive + opens_);
        // Calls that keep returning to the same small range, such as a header, are not consecutive, but they are not
        // random access either.
        const bool stays = side.max_byte / 4 < side.bytes / calls.count;
        if (is_one_file_ && !stays && jumps >= calls.count - jumps) {
            const uint64_t gap = regular_gap(jumps);
            const Pattern pattern = gap != 0 ? Pattern::strided_access : Pattern::random_access;
            claimed += claim(pattern, direction, waste_in(calls, needed_calls(direction), scattered));
            found_[pattern].gap = gap;
        } else {
            claimed += claim(small(direction), direction, waste_in(calls, needed_calls(direction), in_order));
        }
        leave_plain(direction, excess(side.time, claimed + not_transferring), side.bytes);
    }

    void examine_stream(Direction direction) {
        const StreamTransfers& side = counters_.stream.transfers[direction];
        if (side.time == 0)
            return;
        // If the system calls that fill or flush the stream's buffer were not seen, only explicit flushes are known to
        // have reached the kernel.
        const bool seen = side.kernel_calls != 0;
        const uint64_t flushes = direction == writing ? std::min(counters_.stream.flushes, side.calls) : 0;
        Calls calls{seen ? side.kernel_calls : flushes, seen ? side.kernel_bytes : side.bytes, side.time};
        uint64_t claimed = direction == reading ? examine_rereading(calls, side.bytes, side.max_byte) : 0;
        const bool jumps = is_one_file_ && excess(counters_.stream.seeks, 2 * opens_) > calls.count / 2;
        claimed += claim(jumps ? Pattern::random_access : small(direction), direction,
                         waste_in(calls, needed_calls(direction), jumps ? scattered : in_order));
        leave_plain(direction, excess(side.time, claimed), calls.bytes);
    }

    [[nodiscard]] bool is_collective(Direction direction) const {
        const auto& calls = counters_.mpi.transfers[direction].calls;
        return calls[mpiio::collective] + calls[mpiio::split] > sum_of(calls) / 2;
    }

    // A file used through MPI-IO is not judged by `examine_posix`, because the MPI library chooses the POSIX calls and
    // their time is already part of the MPI calls' time.
    void examine_mpiio(Direction direction, uint64_t not_transferring) {
        const MpiTransfers& side = counters_.mpi.transfers[direction];
        Calls calls = calls_of(side, file_.tables[mpi_file_sizes_table]);
        Calls beneath = calls_of(counters_.transfers[direction], file_.tables[sizes_table]);
        if (calls.count == 0)
            return;
        if (is_collective(direction)) {
            // A collective call's time includes waiting for other ranks, so the POSIX calls beneath it are judged.
            beneath.time = excess(beneath.time, not_transferring);
            const uint64_t claimed =
                claim(small(direction), direction, waste_in(beneath, needed_calls(direction), in_order));
            claim(Pattern::collective, direction, {.at_stake = excess(side.time, claimed), .spent = side.time});
            return;
        }
        if (beneath.count > calls.count) { // a view with holes splits a call into many
            beneath.time = calls.time;
            calls = beneath;
        }
        calls.time = excess(calls.time, not_transferring);
        const bool shared = counters_.mpi.collective_opens != 0;
        const uint64_t claimed = claim(shared ? Pattern::independent_mpiio : small(direction), direction,
                                       waste_in(calls, needed_calls(direction), shared ? scattered : in_order));
        leave_plain(direction, excess(side.time, claimed + not_transferring), side.bytes);
    }

    void examine_metadata() {
        const uint64_t opens = counters_.open_seek_stat.opens + counters_.stream.opens;
        const uint64_t calls = opens + counters_.open_seek_stat.stats;
        const uint64_t seeks = counters_.open_seek_stat.seeks + counters_.stream.seeks;
        constexpr uint64_t seeks_worth_a_lookup = 10;
        const uint64_t time = scaled(counters_.open_seek_stat.meta_time + counters_.stream.meta_time,
                                     ratio(calls, calls + seeks / seeks_worth_a_lookup));
        constexpr uint64_t stall = 500'000'000;
        const Pattern pattern = calls != 0 && time / calls >= stall ? Pattern::stalled_lookups
                                : interpreter_of(file_.path)        ? Pattern::imports
                                                                    : Pattern::metadata_storm;
        claim(pattern, reading, {.at_stake = time, .spent = time, .calls = calls, .baseline = opens});
    }

    const FileData& file_;
    const FileCounters& counters_;
    uint64_t ranks_;
    uint64_t opens_;
    bool is_one_file_;
    ByPattern<FilePattern> found_{};
};

} // namespace

ByPattern<FilePattern> patterns_in(const FileData& file, uint64_t ranks) {
    return Examination(file, ranks).run();
}

} // namespace iogauge::analysis
