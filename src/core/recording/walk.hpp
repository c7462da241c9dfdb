// Reading a store's records where they are mapped.
#pragma once

#include "core/recording/parts.hpp"
#include "core/recording/store.hpp"

namespace iogauge::recording {

// Visits the records from `offset` on, and leaves it after the last. False if `visit` or the recording fails.
template <class Visit>
bool walk(Store& store, uint64_t& offset, Visit visit) {
    for (const uint64_t end = load(store.header().used); offset < end;) {
        const std::byte* memory = store.reach(offset);
        if (!memory)
            return false;
        const auto tag = std::bit_cast<Tag>(load(*reinterpret_cast<const uint64_t*>(memory)));
        if (!is_well_formed(offset, tag) || !visit(Record{tag, memory + sizeof tag}))
            return false;
        offset = offset_after(offset, tag);
    }
    return true;
}

} // namespace iogauge::recording
