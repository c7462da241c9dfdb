#include "analysis/file_merger.hpp"

namespace iogauge::analysis {
namespace {

Cost cost_of(const FileCounters& counters) {
    Cost cost;
    for (const Direction direction : directions) {
        const StreamTransfers& stream = counters.stream.transfers[direction];
        // Without the hooks, the program's own stream calls are the best that is known.
        const bool hooked = !counters.stream_offsets_unknown;
        cost.bytes[direction] = counters.transfers[direction].bytes + (hooked ? stream.kernel_bytes : stream.bytes);
        cost.calls[direction] = counters.transfers[direction].calls() + (hooked ? stream.kernel_calls : stream.calls);
    }
    cost.opens = counters.handling.opens + counters.stream.opens;
    cost.time = counters.posix_cost(0).time + counters.stdio_cost(0).time;
    cost.mapped_bytes = counters.upkeep.mapped_bytes;
    return cost;
}

// A rank may come as several programs, which count together.
void add_to_rank(RankComparison& ranks, std::optional<RankSpread::Extreme>& last, const RankSpread::Extreme& cost) {
    if (last && last->rank == cost.rank) {
        last->bytes += cost.bytes;
        last->time += cost.time;
        return;
    }
    if (last)
        ranks.add(*last);
    last = cost;
}

RankSpread spread_of(RankComparison& ranks, const std::optional<RankSpread::Extreme>& last) {
    if (last)
        ranks.add(*last);
    return ranks.spread();
}

void combine(std::vector<ValueCount>& table) {
    table.resize(combine_values(table));
}

bool costs_more(const FileRow& a, const FileRow& b) {
    const auto weight = [](const Cost& cost) {
        return std::tuple(cost.time, cost.bytes[reading] + cost.bytes[writing], cost.opens);
    };
    if (weight(a.cost) != weight(b.cost))
        return weight(a.cost) > weight(b.cost);
    return std::tie(a.path, a.rank) < std::tie(b.path, b.rank);
}

} // namespace

Cost& Cost::operator+=(const Cost& other) {
    for (const Direction direction : directions) {
        bytes[direction] += other.bytes[direction];
        calls[direction] += other.calls[direction];
    }
    opens += other.opens;
    time += other.time;
    mapped_bytes += other.mapped_bytes;
    maybe_io_uring |= other.maybe_io_uring;
    return *this;
}

size_t FileMerger::row_for(int rank, std::string_view path) {
    if (options_.per_rank && std::exchange(indexed_rank_, rank) != rank)
        index_ = {};
    if (const auto found = index_.find(path); found != index_.end()) {
        if (rows_[found->second].rank != rank)
            rows_[found->second].rank = several_ranks;
        return found->second;
    }
    FileRow& row = rows_.emplace_back();
    row.path = path;
    row.rank = rank;
    if (options_.details) {
        row.detail = std::make_unique<FileDetail>();
        pending_.emplace_back();
    }
    return index_[row.path] = rows_.size() - 1;
}

void FileMerger::add_detail(FileDetail& detail, Pending& pending, int rank, const recording::FileData& file) {
    merge(detail.counters, file.counters);
    if (file.counters.has_posix)
        add_to_rank(pending.posix_ranks, pending.posix_of_last_rank, file.counters.posix_cost(rank));
    if (file.counters.has_stdio)
        add_to_rank(pending.stdio_ranks, pending.stdio_of_last_rank, file.counters.stdio_cost(rank));

    // Whole tables are merged, since a value that is fifth on every rank may be first overall. Combining them only
    // when they have doubled keeps the time linear in ranks.
    pending.sizes.insert(pending.sizes.end(), file.sizes.begin(), file.sizes.end());
    pending.strides.insert(pending.strides.end(), file.strides.begin(), file.strides.end());
    if (pending.sizes.size() + pending.strides.size() > 2 * (pending.combined_entries + distinct_sizes)) {
        combine(pending.sizes);
        combine(pending.strides);
        pending.combined_entries = pending.sizes.size() + pending.strides.size();
    }
}

Cost FileMerger::add(int rank, const recording::FileData& file, bool maybe_io_uring) {
    const size_t index = row_for(rank, file.path);
    FileRow& row = rows_[index];
    row.nameless = is_nameless(file.kind, row.path.c_str());
    Cost cost = cost_of(file.counters);
    const Upkeep& upkeep = file.counters.upkeep;
    const bool had_descriptor = file.counters.handling.opens + upkeep.filenos + upkeep.dups != 0;
    cost.maybe_io_uring = maybe_io_uring && had_descriptor && file.kind != FileKind::directory;
    row.cost += cost;
    if (row.detail)
        add_detail(*row.detail, pending_[index], rank, file);
    return cost;
}

void FileMerger::add_unattributed(int rank, const Cost& cost) {
    FileRow& row = rows_[row_for(rank, recording::other_files)];
    row.cost += cost;
    if (!row.detail)
        return;
    row.detail->counters.has_posix = true;
    for (const Direction direction : directions)
        row.detail->counters.transfers[direction].bytes += cost.bytes[direction];
}

std::deque<FileRow> FileMerger::finish() {
    index_ = {};
    for (size_t index = 0; !pending_.empty(); ++index, pending_.pop_front()) {
        Pending& pending = pending_.front();
        combine(pending.sizes);
        combine(pending.strides);
        rows_[index].detail->rankings = {top_four(pending.sizes), top_four(pending.strides),
                                         spread_of(pending.posix_ranks, pending.posix_of_last_rank),
                                         spread_of(pending.stdio_ranks, pending.stdio_of_last_rank)};
    }
    std::sort(rows_.begin(), rows_.end(), costs_more);
    return std::move(rows_);
}

} // namespace iogauge::analysis
