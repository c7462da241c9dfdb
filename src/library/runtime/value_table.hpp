// A file's table of access sizes or strides, with an index that spares a search of it at every transfer.
#pragma once

#include "core/base/hash.hpp"
#include "core/model/file_parts.hpp"

namespace iogauge::runtime {

// The entries lie in the recording, and the index in private memory.
class IndexedValueTable {
public:
    void attach(std::span<ValueCount> entries) { entries_ = entries; }

    IOGAUGE_INLINE void count(uint64_t value) {
        for (uint8_t place = hash(value); IOGAUGE_UNLIKELY(index_[place] != 0); ++place)
            if (ValueCount& entry = entries_[index_[place] - 1]; entry.key == value + 1)
                return bump(entry.count);
        if (indexed_ != entries_.size()) [[unlikely]]
            add(value);
    }

private:
    IOGAUGE_INLINE static uint8_t hash(uint64_t value) { return hash_index(value, 8); }

    // A signal handler may run this in the middle of itself, so every step can be done twice.
    IOGAUGE_COLD void add(uint64_t value) {
        count_value(entries_, value);
        for (size_t known = indexed_; known < entries_.size() && entries_[known].key != 0; indexed_ = ++known) {
            const auto number = static_cast<uint8_t>(known + 1);
            for (uint8_t place = hash(entries_[known].key - 1); index_[place] != number;)
                if (!replace_if(index_[place], 0, number) && index_[place] != number)
                    ++place;
        }
    }

    std::span<ValueCount> entries_;
    size_t indexed_ = 0;
    uint8_t index_[256] = {}; // Each holds an entry's number plus 1, or 0 while it is free.
};

} // namespace iogauge::runtime
