#include "command/analysis/file_merger.hpp"

namespace iogauge::analysis {
namespace {

FileDetail detail_of(const recording::FileData& file) {
    FileDetail detail{file.counters, file.tables, {}};
    for (const Event* counter : file.missing_counters)
        detail.state_as_unknown(*counter);
    return detail;
}

} // namespace

Cost cost_of(const FileCounters& counters) {
    Cost cost;
    for (const Direction direction : directions) {
        const StreamTransfers& stream = counters.stream.transfers[direction];
        // Without the hooks, the program's own stream calls are the best that is known.
        const bool hooked = !counters.stream_offsets_unknown;
        cost.bytes[direction] = counters.transfers[direction].bytes + (hooked ? stream.kernel_bytes : stream.bytes);
        cost.calls[direction] = counters.transfers[direction].calls() + (hooked ? stream.kernel_calls : stream.calls);
    }
    cost.opens = counters.open_seek_stat.opens + counters.stream.opens;
    cost.time = counters.cost(IoLayer::posix, 0).time + counters.cost(IoLayer::stdio, 0).time;
    const DupMapSyncRename& rare = counters.dup_map_sync_rename;
    cost.mapped_bytes = rare.mapped_bytes;
    cost.brought_in = counters.mappings.brought_in;
    cost.faults = counters.mappings.faults;
    cost.fault_time = counters.mappings.fault_time;
    cost.metadata_calls = cost.opens + counters.open_seek_stat.seeks + counters.stream.seeks +
                          counters.open_seek_stat.stats + rare.dups + rare.rename_sources;
    return cost;
}

Cost cost_of(const recording::FileData& file) {
    Cost cost = cost_of(file.counters);
    if (file.calls.empty())
        return cost;
    cost.time = cost.metadata_calls = 0;
    for (const Direction direction : directions)
        cost.time += file.counters.transfers[direction].time + file.counters.stream.transfers[direction].time;
    for (const auto& [operation, sums] : file.calls) {
        cost.time += sums.time;
        cost.metadata_calls += is_metadata(operation) ? sums.calls : 0;
    }
    return cost;
}

Operations operations_of(const recording::FileData& file) {
    const Cost cost = cost_of(file.counters);
    Operations operations;
    for (const Direction direction : directions)
        operations[operation_of(direction)] = {cost.calls[direction], 0,
                                               file.counters.transfers[direction].time +
                                                   file.counters.stream.transfers[direction].time,
                                               cost.bytes[direction]};
    for (const auto& [operation, sums] : file.calls)
        add_sums(operations[operation], sums);
    return operations;
}

Cost cost_of(const Operations& operations) {
    const OperationSums& opens = operations[IoOperation::open];
    Cost cost{.opens = excess(opens.calls, opens.failures),
              .metadata_calls = sum_of(operations, is_metadata).calls,
              .time = sum_of(operations, is_io).time};
    for (const Direction direction : directions) {
        cost.bytes[direction] = operations[operation_of(direction)].bytes;
        cost.calls[direction] = operations[operation_of(direction)].calls;
    }
    return cost;
}

double serial_share(std::vector<std::pair<uint32_t, ByDirection<Effort>>> threads, Direction direction) {
    std::ranges::sort(threads, {}, [](const auto& thread) { return thread.first; });
    std::vector<Effort> efforts;
    uint64_t sum = 0;
    for (size_t index = 0; index < threads.size(); ++index) {
        if (index == 0 || threads[index].first != threads[index - 1].first)
            efforts.emplace_back();
        efforts.back() += threads[index].second[direction];
        sum += threads[index].second[direction].transfer_time;
    }
    return efforts.size() < 2 || sum == 0 ? 1 : ratio(longest_chain(std::move(efforts)), sum);
}

IoLayer main_layer_of(const FileCounters& counters) {
    for (const IoLayer layer : {IoLayer::mpiio, IoLayer::posix})
        if (counters.has_layer[layer])
            return layer;
    return IoLayer::stdio;
}

uint64_t last_moment_of(const FileCounters& counters) {
    uint64_t last = std::max({counters.open_seek_stat.opening.end, counters.open_seek_stat.closing.end,
                              counters.stream.opening.end, counters.stream.closing.end, counters.mpi.closing.end});
    for (const Direction direction : directions)
        last = std::max({last, counters.transfers[direction].span.end, counters.stream.transfers[direction].span.end,
                         counters.mpi.transfers[direction].span.end});
    return last;
}

bool has_record(const FileRow& row, const FileDetail& detail, IoLayer layer) {
    return detail.counters.has_layer[layer] && !(layer == IoLayer::posix && row.nameless);
}

std::array<uint64_t, 4> weight_of(const Cost& cost) {
    return {cost.time + cost.fault_time, cost.bytes[reading] + cost.bytes[writing] + cost.brought_in, cost.opens,
            cost.metadata_calls};
}

bool costs_more(const FileRow& a, const FileRow& b) {
    if (weight_of(a.cost) != weight_of(b.cost))
        return weight_of(a.cost) > weight_of(b.cost);
    return std::tie(a.path, a.rank) < std::tie(b.path, b.rank);
}

bool is_hidden_by_io_uring(const Event& counter) {
    const std::string_view name = counter.name;
    return name == "POSIX_READS" || name == "POSIX_WRITES" || name.starts_with("POSIX_BYTES_");
}

Cost& Cost::operator+=(const Cost& other) {
    for (const Direction direction : directions) {
        bytes[direction] += other.bytes[direction];
        calls[direction] += other.calls[direction];
    }
    opens += other.opens;
    metadata_calls += other.metadata_calls;
    time += other.time;
    mapped_bytes += other.mapped_bytes;
    brought_in += other.brought_in;
    faults += other.faults;
    fault_time += other.fault_time;
    maybe_io_uring |= other.maybe_io_uring;
    lacks_time |= other.lacks_time;
    lacks_counts |= other.lacks_counts;
    return *this;
}

Cost Cost::operator-(const Cost& part) const {
    Cost rest{bytes,
              calls,
              excess(opens, part.opens),
              excess(metadata_calls, part.metadata_calls),
              excess(time, part.time),
              excess(mapped_bytes, part.mapped_bytes),
              maybe_io_uring};
    rest.brought_in = excess(brought_in, part.brought_in);
    rest.faults = excess(faults, part.faults);
    rest.fault_time = excess(fault_time, part.fault_time);
    take_sums(rest.bytes, part.bytes);
    take_sums(rest.calls, part.calls);
    return rest;
}

void DetailMerger::RankFeed::add(int rank, const RankSpread::Extreme& cost, const RankSpread& own_spread) {
    if (rank == several_ranks) {
        if (own_spread.slowest.time + own_spread.slowest.bytes != 0)
            given_ = own_spread;
        return;
    }
    if (last_ && last_->rank == cost.rank) {
        last_->bytes += cost.bytes;
        last_->time += cost.time;
        return;
    }
    if (last_)
        ranks_.add(*last_);
    last_ = cost;
}

RankSpread DetailMerger::RankFeed::finish() {
    if (last_)
        ranks_.add(*last_);
    return given_.value_or(ranks_.spread());
}

// A negative value on either side stays, since the whole is then unknown.
void DetailMerger::merge_stated(const FileDetail& more) {
    std::map<uint64_t, uint64_t> merged;
    for (const FileDetail* side : {&std::as_const(detail_), &more}) {
        for (const auto& [event, bits] : side->stated) {
            const Event& counter = all_events()[event];
            const FileDetail& other = side == &more ? detail_ : more;
            if (!other.counters.has_layer[counter.layer]) {
                merged[event] = bits;
            } else if ((counter.needs & needs_rankings) == 0) {
                const uint64_t others =
                    other.stated_bits(counter).value_or(counter.formula().of_files(other.counters, {}));
                if (is_real(counter))
                    merged[event] = std::bit_cast<uint64_t>(-1.0);
                else if (counter.behaviour != Behaviour::sum)
                    merged.try_emplace(event, bits);
                else
                    merged[event] = static_cast<int64_t>(bits | others) < 0 ? ~uint64_t{0} : bits + others;
            }
        }
    }
    detail_.stated.clear();
    for (const auto& [event, bits] : merged)
        detail_.stated.push_back({event, bits});
}

void DetailMerger::add(int rank, const FileDetail& more) {
    const FileCounters& counters = more.counters;
    merge_stated(more);
    merge(detail_.counters, counters);
    if (detail_.record_id == 0)
        detail_.record_id = more.record_id;
    for (const IoLayer layer : io_layers)
        if (counters.has_layer[layer])
            feeds_[layer].add(rank, counters.cost(layer, rank), more.spreads[layer]);

    size_t entries = 0;
    for (size_t index = 0; index < detail_.tables.size(); ++index) {
        auto& table = detail_.tables[index];
        table.insert(table.end(), more.tables[index].begin(), more.tables[index].end());
        entries += table.size();
    }
    // Combining them only when they have doubled keeps the time linear in ranks.
    if (entries > 2 * (combined_entries_ + distinct_sizes)) {
        detail_.combine_tables();
        combined_entries_ = 0;
        for (const auto& table : detail_.tables)
            combined_entries_ += table.size();
    }
}

FileDetail DetailMerger::finish() {
    detail_.combine_tables();
    for (const IoLayer layer : io_layers)
        detail_.spreads[layer] = feeds_[layer].finish();
    return std::move(detail_);
}

void FileMerger::pack_shared() {
    for (auto& [index, shared] : shared_)
        rows_[index].detail = PackedDetail(shared.finish());
    shared_ = {};
    index_ = {};
}

size_t FileMerger::row_for(int rank, std::string_view path) {
    if (options_.per_rank && std::exchange(indexed_rank_, rank) != rank)
        pack_shared();
    if (const auto found = index_.find(path); found != index_.end())
        return found->second;
    FileRow& row = rows_.emplace_back();
    row.path = path;
    row.rank = rank;
    is_listed_.push_back(false);
    return index_[row.path] = rows_.size() - 1;
}

void FileMerger::add_detail(size_t index, int rank, FileDetail detail) {
    FileRow& row = rows_[index];
    if (!is_listed_[index])
        row.rank = rank;
    is_listed_[index] = true;
    if (options_.details && row.detail.is_empty()) {
        detail.combine_tables();
        row.detail = PackedDetail(detail);
    } else if (options_.details) {
        const auto [shared, is_new] = shared_.try_emplace(index);
        if (is_new)
            shared->second.add(row.rank, row.detail.unpack());
        shared->second.add(rank, detail);
    }
    if (row.rank != rank)
        row.rank = several_ranks;
}

size_t FileMerger::add_to_row(const User& user, const recording::FileData& file, std::string_view path,
                              const Cost& cost) {
    const size_t index = row_for(user.rank, path);
    FileRow& row = rows_[index];
    row.cost += cost;
    if (!options_.calls_by_file)
        return index;
    const Operations operations = operations_of(file);
    for (const IoOperation operation : io_operations) {
        const OperationSums& sums = operations[operation];
        if (sums.calls + sums.time == 0)
            continue;
        const auto known = std::ranges::find(row.calls, operation, [](const auto& entry) { return entry.first; });
        if (known == row.calls.end())
            row.calls.emplace_back(operation, sums);
        else
            add_sums(known->second, sums);
    }
    return index;
}

Cost FileMerger::add(const User& user, const recording::FileData& file, uint32_t device_number) {
    Cost cost = cost_of(file);
    const FileCounters& counters = file.counters;
    const DupMapSyncRename& rare = counters.dup_map_sync_rename;
    const bool had_descriptor = counters.open_seek_stat.opens + rare.filenos + rare.dups != 0;
    cost.maybe_io_uring = user.has_unseen_ring_io && had_descriptor && file.kind != FileKind::directory;
    if (!file.folder.empty()) {
        FileRow& part = rows_[add_to_row(user, file, std::string(file.folder) + recording::other_files, cost)];
        part.is_among_other_files = true;
    }
    const size_t index = add_to_row(user, file, file.path, cost);
    FileRow& row = rows_[index];
    // A name that one process took for a missing folder's may be a file for another.
    if (file.has_layers || !is_listed_[index]) {
        row.kind = file.kind != FileKind::unknown ? file.kind : row.kind;
        row.nameless = is_nameless(file.kind, row.path.c_str());
        row.device = row.device != 0 ? row.device : device_number;
    }
    if (!file.has_layers)
        return cost;
    extend(row.opening, counters.open_seek_stat.opening);
    extend(row.opening, counters.stream.opening);
    row.final_path_is_unknown |= rare.rename_sources != 0;
    for (const Direction direction : directions) {
        Effort effort = effort_of(counters, direction);
        if (file.threads.size() > 1) {
            const double share = serial_share(file.threads, direction);
            effort = {scaled(effort.transfer_time, share), scaled(effort.other_time, share), effort.span};
        }
        busy_times_.add(user.group, 2 * index + direction, effort);
        const bool has_moved = cost.bytes[direction] + counters.mpi.transfers[direction].bytes != 0 ||
                               (direction == reading && cost.mapped_bytes != 0);
        if (options_.steps && user.process && has_moved)
            row.steps.emplace_back(*user.process, direction);
    }
    add_detail(index, user.rank, options_.details ? detail_of(file) : FileDetail{});
    return cost;
}

void FileMerger::add_remainder(int rank, const Totals& totals, const Cost& attributed) {
    Cost rest;
    for (const Direction direction : directions) {
        const Flow flow = kernel_flow(totals, direction);
        rest.bytes[direction] = excess(flow.bytes, attributed.bytes[direction]);
        rest.calls[direction] = excess(flow.calls - flow.errors, attributed.calls[direction]);
    }
    rest.opens = excess(totals.opens.successes(), attributed.opens);
    rest.time = excess(kernel_flow(totals, reading).time + kernel_flow(totals, writing).time + totals.opens.time +
                           totals.closes.time + totals.syncs.time,
                       attributed.time);
    if (rest.bytes[reading] + rest.bytes[writing] + rest.opens == 0)
        return;
    const size_t index = row_for(rank, recording::other_files);
    rows_[index].cost += rest;
    FileDetail detail;
    detail.counters.has_layer[IoLayer::posix] = true;
    for (const Direction direction : directions)
        detail.counters.transfers[direction].bytes = rest.bytes[direction];
    add_detail(index, rank, detail);
}

void FileMerger::finish(Job& job) {
    pack_shared();
    const std::vector<uint64_t> busy_times = busy_times_.finish();
    for (size_t key = 0; key < busy_times.size(); ++key)
        rows_[key / 2].busy_time[key % 2] = busy_times[key];
    for (size_t index = 0; !rows_.empty(); ++index, rows_.pop_front())
        (is_listed_[index] ? job.files : job.unlisted_names).push_back(std::move(rows_.front()));
    std::sort(job.files.begin(), job.files.end(), costs_more);
}

} // namespace iogauge::analysis
