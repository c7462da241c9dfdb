// A file's table of access sizes or strides, with an index that spares a search of it at every transfer.
#pragma once

#include "core/base/hash.hpp"
#include "core/model/file_parts.hpp"

namespace iogauge::runtime {

// The entries lie in the recording, and the index in private memory. The index is a tag of 16 bits for each entry, and
// fills one cache line. So a value that is not in a full table costs that line alone, and no branch.
class alignas(arch::cache_line) IndexedValueTable {
public:
    static constexpr size_t most_entries = 31;

    void attach(std::span<ValueCount> entries) { entries_ = entries; }

    IOGAUGE_INLINE void count(uint64_t value) {
        const size_t number = number_with(tag_of(value));
        if (IOGAUGE_LIKELY(number == 0) && IOGAUGE_LIKELY(is_full()))
            return;
        if (IOGAUGE_LIKELY(number - 1 < entries_.size()) && IOGAUGE_LIKELY(entries_[number - 1].key == value + 1))
            bump(entries_[number - 1].count);
        else
            search(value);
    }

private:
    using Tags = uint16_t __attribute__((vector_size(16)));
    static constexpr size_t in_vector = sizeof(Tags) / sizeof(uint16_t);
    // Tags are odd, so none is taken for this mark or for the 0 of a free entry.
    static constexpr uint16_t full_mark = 2;

    IOGAUGE_INLINE static uint16_t tag_of(uint64_t value) { return hash_index(value, 16) | 1; }
    [[nodiscard]] IOGAUGE_INLINE bool is_full() const { return tags_[most_entries] == full_mark; }

    // The number of the entry with that tag, counted from 1, or 0 if there is none. If several have it, this may be any
    // number but 0.
    [[nodiscard]] IOGAUGE_INLINE size_t number_with(uint16_t tag) const {
        const auto among = [&](uint16_t first) __attribute__((always_inline)) {
            Tags some;
            __builtin_memcpy(&some, tags_ + first, sizeof some);
            return (Tags{1, 2, 3, 4, 5, 6, 7, 8} + first) & reinterpret_cast<Tags>(some == tag);
        };
        const auto halves = std::bit_cast<std::array<uint64_t, 2>>(among(0) | among(in_vector) | among(2 * in_vector) |
                                                                   among(3 * in_vector));
        uint64_t all = halves[0] | halves[1];
        all |= all >> 32;
        return static_cast<uint16_t>(all | all >> 16);
    }

    // A signal handler may run this in the middle of itself, so every step can be done twice.
    __attribute__((noinline)) void search(uint64_t value) {
        count_value(entries_, value);
        if (is_full())
            return;
        size_t known = 0;
        for (; known < entries_.size() && entries_[known].key != 0; ++known)
            tags_[known] = tag_of(entries_[known].key - 1);
        signal_fence();
        if (known == entries_.size())
            tags_[most_entries] = full_mark;
    }

    uint16_t tags_[most_entries + 1] = {};
    std::span<ValueCount> entries_;
};

} // namespace iogauge::runtime
