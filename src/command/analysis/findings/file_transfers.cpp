#include "command/analysis/findings/file_transfers.hpp"

#include "command/analysis/arithmetic.hpp"

namespace iogauge::analysis {
namespace {

using recording::FileData;

const Latencies* latencies_of(const FileData& file, const FileContext& context, Direction direction) {
    if (!context.latencies)
        return nullptr;
    const auto found = context.latencies->find({device_key(file.kind, file.device), operation_of(direction)});
    return found == context.latencies->end() ? nullptr : &found->second;
}

Example example_of(const Side& side) {
    return {.seen = side.seen(), .operation = operation_of(side.direction), .is_stream = side.is_stream};
}

// Takes the few calls out of `side` that took far longer than their size explains. A file's counters have only its
// slowest call, so the others are found among the times of all calls on its file system.
std::optional<Claim> take_blocked_calls(Side& side, const Latencies* latencies) {
    // A call that reaches 10 MB/s is slow at worst, as the first read of a file is beside those from the cache.
    constexpr uint64_t time_per_byte = 100;
    if (side.slowest_time < least_blocked_time || side.slowest_time / time_per_byte < side.slowest_size)
        return std::nullopt;
    const uint64_t others = excess(side.calls, 1);
    uint64_t usual = others == 0 ? 0 : excess(side.time, side.slowest_time) / others;
    if (latencies && others != 0)
        usual = std::min(usual, 2 * latencies->time_exceeded_by(side.calls / 2));
    constexpr double far_longer = 20;
    const double size_factor = ratio(side.slowest_size * others, excess(side.bytes, side.slowest_size));
    const uint64_t limit = scaled(usual, far_longer * std::max(size_factor, 1.0));
    const bool stands_out = side.bytes > side.slowest_size && side.slowest_time >= limit;
    if (!stands_out && !is_blocked(side.slowest_size, side.slowest_time))
        return std::nullopt;

    OperationSums blocked{.calls = 1, .time = side.slowest_time};
    if (!stands_out)
        blocked = {.calls = side.calls, .time = side.time};
    else if (latencies)
        blocked = latencies->calls_from(std::max(limit, side.slowest_time / 4));
    // Calls that move most of the bytes are the file's usual ones.
    if (blocked.calls > few_calls || (stands_out && blocked.calls * side.slowest_size > side.bytes / 2))
        return std::nullopt;
    const uint64_t time = std::min(std::max(blocked.time, side.slowest_time), side.time);
    Claim claim{Pattern::blocked_calls, time, {.fixed_saving = time}, example_of(side)};
    claim.file.seen.longest = side.slowest_time;
    side.time -= time;
    side.slowest_time = 0;
    return claim;
}

// Reading as many bytes as the process itself wrote does not count as rereading.
std::optional<Claim> take_rereading(const FileData& file, uint64_t ranks, Side& side) {
    const FileCounters& counters = file.counters;
    // A stream reads ahead, so it is judged by the bytes that the program took from it.
    const uint64_t bytes = side.is_stream ? counters.stream.transfers[reading].bytes : side.bytes;
    const uint64_t written = counters.transfers[writing].bytes + counters.stream.transfers[writing].bytes;
    const uint64_t distinct = distinct_bytes_read(file, ranks);
    if (file.path == recording::other_files || distinct == 0 || bytes / 2 < std::max(distinct, written))
        return std::nullopt;
    const double again = 1 - ratio(std::max(distinct, written), bytes);
    Claim claim{Pattern::rereading, scaled(side.time, again), {}, example_of(side)};
    claim.file.seen.bytes = bytes;
    claim.file.seen.distinct_bytes = distinct;
    claim.load.time = scaled(side.load().time, again);
    // The times of single calls tell the first pass from the later ones only if the calls have about one size.
    if (!side.sizes || *std::ranges::max_element(*side.sizes) >= side.calls - side.calls / 10) {
        claim.load.calls = scaled(side.calls, again);
        claim.load.needed_calls = side.calls - claim.load.calls;
    }
    side.time -= claim.time;
    side.slowest_time = 0;
    return claim;
}

// Returns the most common stride if the four most common ones explain at least half of the jumps, and otherwise 0.
uint64_t regular_gap(const FileData& file, uint64_t jumps) {
    std::vector<ValueCount> gaps = file.tables[strides_table];
    const TopFour common = top_four(std::span(gaps).first(combine_values(gaps)));
    uint64_t regular = 0;
    for (const Common& gap : common)
        regular += gap.count;
    return ratio(regular, jumps) >= 0.5 ? common[0].value : 0;
}

// Returns 0 unless at least half of the calls did not start where the last one ended.
uint64_t jumps_in(const FileData& file, const Side& side, uint64_t opens) {
    if (file.path == recording::other_files)
        return 0;
    const Transfers& posix = file.counters.transfers[side.direction];
    // A program may seek to a file's end and back to learn its size.
    const uint64_t jumps = side.is_stream ? excess(file.counters.stream.seeks, 2 * opens)
                                          : excess(side.calls, posix.consecutive + 2 * opens);
    // Calls that keep returning to the same small range, such as a header, are not consecutive, but they are not
    // random access either.
    const bool stays = !side.is_stream && posix.max_byte / 4 < side.bytes / side.calls;
    return stays || 2 * jumps < side.calls ? 0 : jumps;
}

} // namespace

Seen Side::seen() const {
    return {.calls = calls, .reads = direction == reading ? calls : 0, .bytes = bytes, .time = time};
}

Load Side::load() const {
    const uint64_t usual =
        calls < 2 ? time : std::min(time, scaled(excess(time, slowest_time), ratio(calls, calls - 1)));
    // The slowest call is no stall if it is also much the largest.
    const bool is_largest = calls != 0 && slowest_size / 4 > bytes / calls;
    return is_largest ? load_of(calls, bytes, time, sizes) : load_of(calls, bytes, usual, sizes);
}

Side posix_side(const FileCounters& counters, Direction direction) {
    const Transfers& side = counters.transfers[direction];
    return {direction, side.calls(), side.bytes, side.time, &side.sizes, side.slowest_time, side.slowest_size};
}

Side stream_side(const FileCounters& counters, Direction direction) {
    const StreamTransfers& side = counters.stream.transfers[direction];
    const bool is_seen = side.kernel_calls != 0;
    return {.direction = direction,
            .calls = is_seen          ? side.kernel_calls
                     : side.time != 0 ? side.calls
                                      : 0,
            .bytes = is_seen          ? side.kernel_bytes
                     : side.time != 0 ? side.bytes
                                      : 0,
            .time = side.time,
            .is_stream = true};
}

uint64_t distinct_bytes_read(const FileData& file, uint64_t ranks) {
    if (file.read_ranges.empty()) {
        const uint64_t highest =
            std::max(file.counters.transfers[reading].max_byte, file.counters.stream.transfers[reading].max_byte);
        return highest == 0 ? 0 : scaled(highest + 1, static_cast<double>(ranks));
    }
    std::vector<ByteRange> ranges = file.read_ranges;
    std::ranges::sort(ranges, {}, &ByteRange::start);
    uint64_t sum = 0;
    uint64_t end = 0;
    for (const ByteRange& range : ranges) {
        sum += excess(range.end, std::max(range.start, end));
        end = std::max(end, range.end);
    }
    // The highest offset is also 0 where it is unknown.
    return sum == 1 ? 0 : sum;
}

std::optional<Claim> take_empty_reads(const FileData& file, uint64_t opens, Side& side) {
    if (side.direction != reading || side.calls == 0)
        return std::nullopt;
    // Every other read has at least one byte. The table of sizes may also hold empty writes, or lack the size 0.
    const uint64_t tiny = side.sizes ? (*side.sizes)[0] : side.calls;
    uint64_t empty = 0;
    for (const ValueCount& size : file.tables[sizes_table])
        empty += size.key == 1 && side.sizes ? size.count : 0;
    empty =
        std::max(excess(tiny, side.bytes), std::min(excess(empty, file.counters.transfers[writing].sizes[0]), tiny));
    // A reader needs one such read to find the end of the file.
    if (empty < few_calls + 2 * opens)
        return std::nullopt;
    const Load load = side.load();
    const uint64_t time =
        std::min(scaled(empty - opens, default_latency(load.mean_size(), load.mean_time())), side.time);
    Claim claim{Pattern::empty_reads, time, {.fixed_saving = time}, example_of(side)};
    claim.file.seen.empty_reads = empty;
    side.time -= time;
    return claim;
}

void examine_transfers(const FileData& file, const FileContext& context, const TransferFacts& facts, Side side,
                       std::vector<Claim>& claims) {
    const Direction direction = side.direction;
    Claim rest{direction == reading ? Pattern::small_reads : Pattern::small_writes, 0, {}, example_of(side)};
    // A reader needs one more call to find the end of the file.
    uint64_t needed_calls = facts.opens * (direction == reading ? 2 : 1);
    const auto take = [&](std::optional<Claim> claim) {
        if (claim) {
            claim->file.seen.time = rest.file.seen.time;
            claims.push_back(std::move(*claim));
        }
        return claim.has_value();
    };
    take(take_blocked_calls(side, latencies_of(file, context, direction)));
    const uint64_t empty = take(take_empty_reads(file, facts.opens, side)) ? claims.back().file.seen.empty_reads : 0;
    if (direction == reading)
        take(take_rereading(file, context.ranks, side));

    rest.time = side.time + facts.seek_time;
    rest.load = side.load();
    rest.load.time += facts.seek_time;
    rest.load.calls = excess(rest.load.calls, empty);
    Portion& smallest = rest.load.by_size[side.sizes ? 0 : size_bucket(side.bytes / side.calls)];
    smallest.calls = excess(smallest.calls, empty);
    const StreamCounters& stream = file.counters.stream;
    if (side.is_stream && stream.transfers[direction].kernel_calls == 0) {
        // The system calls were not seen, so only explicit flushes are known to have reached the kernel.
        rest.load = load_of(direction == writing ? std::min(stream.flushes, side.calls) : 0, side.bytes, side.time);
    }
    rest.load.needed_calls = needed_calls;
    rest.file.is_flushed = side.is_stream && direction == writing && 2 * stream.flushes >= rest.load.calls;
    if (direction == writing && file.counters.dup_map_sync_rename.synchronous_opens != 0) {
        rest.pattern = Pattern::frequent_syncs;
        rest.file.is_synchronous = true;
    } else if (direction == writing && facts.is_synced) {
        rest.pattern = Pattern::frequent_syncs;
        rest.load = {};
        rest.file.seen = {};
    } else if (const uint64_t jumps = jumps_in(file, side, facts.opens); jumps != 0) {
        // Only gaps forwards are counted, so a program that often goes back is not strided.
        const bool goes_forwards = file.counters.transfers[direction].skips >= jumps - jumps / 4;
        rest.file.gap = goes_forwards && !side.is_stream ? regular_gap(file, jumps) : 0;
        rest.pattern = rest.file.gap != 0 ? Pattern::strided_access : Pattern::random_access;
    }
    claims.push_back(std::move(rest));
}

} // namespace iogauge::analysis
