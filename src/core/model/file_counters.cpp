#include "core/model/file_counters.hpp"

#include "core/model/totals.hpp"

#include <algorithm>

namespace iogauge {
namespace {

void merge(Interval& into, const Interval& from) {
    if (into.start == 0 || (from.start != 0 && from.start < into.start))
        into.start = from.start;
    into.end = std::max(into.end, from.end);
}

void merge(StreamTransfers& into, const StreamTransfers& from) {
    into.calls += from.calls;
    into.bytes += from.bytes;
    into.max_byte = std::max(into.max_byte, from.max_byte);
    into.kernel_calls += from.kernel_calls;
    into.kernel_bytes += from.kernel_bytes;
    into.time += from.time;
    merge(into.span, from.span);
}

// What POSIX and MPI-IO transfers have in common.
template <class Side>
void merge_sizes_and_times(Side& into, const Side& from) {
    into.bytes += from.bytes;
    into.time += from.time;
    if (from.slowest_time > into.slowest_time || into.slowest_time + into.slowest_size == 0) {
        into.slowest_time = from.slowest_time;
        into.slowest_size = from.slowest_size;
    }
    merge(into.span, from.span);
    add_sums(into.sizes, from.sizes);
}

} // namespace

void merge(Handling& into, const Handling& from) {
    into.opens += from.opens;
    into.seeks += from.seeks;
    into.stats += from.stats;
    if (from.mode != 0)
        into.mode = from.mode;
    into.meta_time += from.meta_time;
    merge(into.opening, from.opening);
    merge(into.closing, from.closing);
}

void merge(Upkeep& into, const Upkeep& from) {
    into.filenos += from.filenos;
    into.dups += from.dups;
    into.mmaps += from.mmaps;
    into.mapped_bytes += from.mapped_bytes;
    into.fsyncs += from.fsyncs;
    into.fdsyncs += from.fdsyncs;
    into.rename_sources += from.rename_sources;
    into.rename_targets += from.rename_targets;
    if (into.renamed_from == 0)
        into.renamed_from = from.renamed_from;
    into.sync_time += from.sync_time;
}

void merge(Transfers& into, const Transfers& from) {
    merge_sizes_and_times(into, from);
    into.max_byte = std::max(into.max_byte, from.max_byte);
    into.skips += from.skips;
    into.consecutive += from.consecutive;
    into.switches += from.switches;
    into.memory_unaligned += from.memory_unaligned;
    into.file_unaligned += from.file_unaligned;
}

void merge(MpiFileCounters& into, const MpiFileCounters& from) {
    for (const Direction direction : directions) {
        merge_sizes_and_times(into.transfers[direction], from.transfers[direction]);
        add_sums(into.transfers[direction].calls, from.transfers[direction].calls);
    }
    into.independent_opens += from.independent_opens;
    into.collective_opens += from.collective_opens;
    into.syncs += from.syncs;
    into.hints += from.hints;
    into.views += from.views;
    if (from.mode != 0)
        into.mode = from.mode;
    into.switches += from.switches;
    into.sync_time += from.sync_time;
    into.meta_time += from.meta_time;
    merge(into.opening, from.opening);
    merge(into.closing, from.closing);
}

void merge(StreamCounters& into, const StreamCounters& from) {
    for (const Direction direction : directions)
        merge(into.transfers[direction], from.transfers[direction]);
    into.opens += from.opens;
    into.fdopens += from.fdopens;
    into.seeks += from.seeks;
    into.flushes += from.flushes;
    into.meta_time += from.meta_time;
    merge(into.opening, from.opening);
    merge(into.closing, from.closing);
}

void merge(FileCounters& into, const FileCounters& from) {
    merge(into.handling, from.handling);
    merge(into.upkeep, from.upkeep);
    for (const Direction direction : directions)
        merge(into.transfers[direction], from.transfers[direction]);
    merge(into.stream, from.stream);
    merge(into.mpi, from.mpi);
    into.has_mpiio |= from.has_mpiio;
    into.file_alignment = std::max(into.file_alignment, from.file_alignment);
    into.has_posix |= from.has_posix;
    into.has_stdio |= from.has_stdio;
    into.stream_offsets_unknown |= from.stream_offsets_unknown;
}

void convert_times(FileCounters& counters, const Timebase& timebase) {
    auto& [reads, writes] = counters.transfers;
    auto& [stream_reads, stream_writes] = counters.stream.transfers;
    for (Ticks* time :
         {&counters.handling.meta_time, &counters.upkeep.sync_time, &reads.time, &reads.slowest_time, &writes.time,
          &writes.slowest_time, &counters.stream.meta_time, &stream_reads.time, &stream_writes.time})
        *time = timebase.duration(*time);
    for (Interval* span : {&counters.handling.opening, &counters.handling.closing, &reads.span, &writes.span,
                           &counters.stream.opening, &counters.stream.closing, &stream_reads.span, &stream_writes.span})
        *span = timebase.moments(*span);
    if (!counters.has_mpiio)
        return;
    MpiFileCounters& mpi = counters.mpi;
    auto& [mpi_reads, mpi_writes] = mpi.transfers;
    for (Ticks* time : {&mpi.sync_time, &mpi.meta_time, &mpi_reads.time, &mpi_reads.slowest_time, &mpi_writes.time,
                        &mpi_writes.slowest_time})
        *time = timebase.duration(*time);
    for (Interval* span : {&mpi.opening, &mpi.closing, &mpi_reads.span, &mpi_writes.span})
        *span = timebase.moments(*span);
}

RankSpread::Extreme FileCounters::posix_cost(uint64_t rank) const {
    const auto& [reads, writes] = transfers;
    return {rank, reads.bytes + writes.bytes, reads.time + writes.time + upkeep.sync_time + handling.meta_time};
}

RankSpread::Extreme FileCounters::stdio_cost(uint64_t rank) const {
    const auto& [reads, writes] = stream.transfers;
    return {rank, reads.bytes + writes.bytes, reads.time + writes.time + stream.meta_time};
}

RankSpread::Extreme FileCounters::mpiio_cost(uint64_t rank) const {
    const auto& [reads, writes] = mpi.transfers;
    return {rank, reads.bytes + writes.bytes, reads.time + writes.time + mpi.sync_time + mpi.meta_time};
}

void RankComparison::Moments::add(double value, uint64_t count) {
    const double step = value - mean;
    mean += step / static_cast<double>(count);
    squares += step * (value - mean);
}

void RankComparison::add(const RankSpread::Extreme& rank) {
    ++ranks_;
    if (ranks_ == 1 || rank.time < fastest_.time)
        fastest_ = rank;
    if (ranks_ == 1 || rank.time > slowest_.time)
        slowest_ = rank;
    time_.add(static_cast<double>(rank.time), ranks_);
    bytes_.add(static_cast<double>(rank.bytes), ranks_);
}

RankSpread RankComparison::spread() const {
    if (ranks_ < 2)
        return {};
    const auto ranks = static_cast<double>(ranks_);
    return {fastest_, slowest_, time_.squares / ranks, bytes_.squares / ranks};
}

size_t combine_values(std::span<ValueCount> entries) {
    std::sort(entries.begin(), entries.end(), [](const ValueCount& a, const ValueCount& b) { return a.key < b.key; });
    size_t kept = 0;
    for (const ValueCount entry : entries) {
        if (kept != 0 && entries[kept - 1].key == entry.key)
            entries[kept - 1].count += entry.count;
        else if (entry.key != 0)
            entries[kept++] = entry;
    }
    return kept;
}

TopFour top_four(std::span<const ValueCount> combined) {
    TopFour top{};
    for (const ValueCount& entry : combined) {
        if (entry.key <= 1 || entry.count == 0)
            continue;
        Common candidate{entry.key - 1, entry.count};
        for (Common& place : top)
            if (candidate.count != place.count ? candidate.count > place.count : candidate.value > place.value)
                std::swap(candidate, place);
    }
    return top;
}

uint64_t record_id(std::string_view path) {
    uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (const char byte : path)
        hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return std::max<uint64_t>(1, hash >> 1);
}

} // namespace iogauge
