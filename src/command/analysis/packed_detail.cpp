#include "command/analysis/packed_detail.hpp"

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

template <class T>
void pack_list(std::vector<uint8_t>& bytes, const std::vector<T>& list) {
    pack(bytes, list.size());
    for (const T& entry : list)
        pack(bytes, entry);
}

template <class T>
void take_list(const uint8_t*& byte, std::vector<T>& list) {
    list.resize(take<size_t>(byte));
    for (T& entry : list)
        entry = take<T>(byte);
}

} // namespace

bool is_real(const Event& counter) {
    return counter.unit == Unit::nsec || counter.unit == Unit::timestamp || counter.unit == Unit::nsec_squared ||
           counter.unit == Unit::bytes_squared;
}

bool needs_times(const Event& counter, bool shared) {
    return (counter.needs & needs_clock) != 0 || counter.unit == Unit::nsec_squared ||
           (shared && std::strstr(counter.name, "EST_RANK"));
}

void FileDetail::state_as_unknown(const Event& counter) {
    if (counters.has_layer[counter.layer])
        stated.push_back({static_cast<uint64_t>(&counter - all_events().data()),
                          is_real(counter) ? std::bit_cast<uint64_t>(-1.0) : ~uint64_t{0}});
}

std::optional<uint64_t> FileDetail::stated_bits(const Event& counter) const {
    for (const StatedValue& value : stated)
        if (&all_events()[value.event] == &counter)
            return value.bits;
    return std::nullopt;
}

void FileDetail::combine_tables() {
    for (auto& table : tables)
        table.resize(combine_values(table));
}

FileRankings FileDetail::rankings() const {
    FileRankings rankings{.spreads = spreads};
    for (const ValueTable table : value_tables)
        rankings.commonest[table] = top_four(tables[table]);
    return rankings;
}

PackedDetail::PackedDetail(const FileDetail& detail) {
    pack(bytes_, detail.counters);
    pack(bytes_, detail.spreads);
    for (const auto& table : detail.tables)
        pack_list(bytes_, table);
    pack_list(bytes_, detail.stated);
    pack(bytes_, detail.record_id);
    bytes_.shrink_to_fit();
}

FileDetail PackedDetail::unpack() const {
    FileDetail detail;
    if (is_empty())
        return detail;
    const uint8_t* next = bytes_.data();
    detail.counters = take<FileCounters>(next);
    detail.spreads = take<decltype(detail.spreads)>(next);
    for (auto& table : detail.tables)
        take_list(next, table);
    take_list(next, detail.stated);
    detail.record_id = take<uint64_t>(next);
    return detail;
}

} // namespace iogauge::analysis
