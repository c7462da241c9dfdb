#include "analysis/packed_detail.hpp"

namespace iogauge::analysis {
namespace {

template <class T>
using Words = std::array<uint64_t, sizeof(T) / sizeof(uint64_t)>;

// Seven bits a byte, so that a 0 takes one byte.
template <class T>
void pack(std::vector<uint8_t>& bytes, const T& value) {
    Words<T> words{};
    std::memcpy(words.data(), &value, sizeof value);
    for (uint64_t word : words) {
        for (; word >= 0x80; word >>= 7)
            bytes.push_back(static_cast<uint8_t>(word | 0x80));
        bytes.push_back(static_cast<uint8_t>(word));
    }
}

template <class T>
T take(const uint8_t*& byte) {
    Words<T> words{};
    for (uint64_t& word : words)
        for (int shift = 0; word |= uint64_t{*byte & 0x7fU} << shift, *byte++ >= 0x80;)
            shift += 7;
    return std::bit_cast<T>(words);
}

} // namespace

void FileDetail::combine_tables() {
    for (auto& table : tables)
        table.resize(combine_values(table));
}

FileRankings FileDetail::rankings() const {
    return {top_four(tables[0]), top_four(tables[1]), top_four(tables[2]), spreads[0], spreads[1], spreads[2]};
}

PackedDetail::PackedDetail(const FileDetail& detail) {
    pack(bytes_, detail.counters);
    pack(bytes_, detail.spreads);
    for (const auto& table : detail.tables) {
        pack(bytes_, table.size());
        for (const ValueCount& entry : table)
            pack(bytes_, entry);
    }
    bytes_.shrink_to_fit();
}

FileDetail PackedDetail::unpack() const {
    FileDetail detail;
    if (is_empty())
        return detail;
    const uint8_t* next = bytes_.data();
    detail.counters = take<FileCounters>(next);
    detail.spreads = take<decltype(detail.spreads)>(next);
    for (auto& table : detail.tables) {
        table.resize(take<size_t>(next));
        for (ValueCount& entry : table)
            entry = take<ValueCount>(next);
    }
    return detail;
}

} // namespace iogauge::analysis
