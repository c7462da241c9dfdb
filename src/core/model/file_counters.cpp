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

} // namespace

// Merging and time conversion for each struct of the tables, and FileCounters::cost.
#include "generated_layer_functions.inc"

void merge(FileCounters& into, const FileCounters& from) {
    merge(static_cast<LayerCounters&>(into), from);
    into.file_alignment = std::max(into.file_alignment, from.file_alignment);
    for (const IoLayer layer : io_layers)
        into.has_layer[layer] |= from.has_layer[layer];
    into.stream_offsets_unknown |= from.stream_offsets_unknown;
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
