// Folds stored file parts into a reader's counters.
#pragma once

#include "core/model/file_counters.hpp"
#include "core/recording/layout.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

namespace iogauge::recording {

struct Record {
    Tag tag;
    const std::byte* payload;

    // A record may be shorter than today's struct; the missing fields are zero.
    template <class T>
    [[nodiscard]] T as() const {
        T value{};
        if (tag.payload_size() >= sizeof value)
            std::memcpy(static_cast<void*>(&value), payload, sizeof value);
        else
            std::memcpy(static_cast<void*>(&value), payload, tag.payload_size());
        return value;
    }

    [[nodiscard]] std::span<const ValueCount> values() const {
        return {reinterpret_cast<const ValueCount*>(payload), tag.payload_size() / sizeof(ValueCount)};
    }

    [[nodiscard]] std::span<const char> characters(size_t skipped = 0) const {
        skipped = std::min(skipped, tag.payload_size());
        return {reinterpret_cast<const char*>(payload) + skipped, tag.payload_size() - skipped};
    }
};

struct PartKind {
    IoLayer layer;
    std::optional<ValueTable> table; // empty for a part that is a struct
};

// Only for a kind that `is_file_part`.
inline PartKind describe_part(Kind kind) {
    static constexpr PartKind kinds[] = {
#define IOGAUGE_PART(kind, layer, member) {IoLayer::layer, std::nullopt},
#define IOGAUGE_VALUE_TABLE(kind, layer, table) {IoLayer::layer, table},
#include "generated_layer_parts.inc"
#undef IOGAUGE_PART
#undef IOGAUGE_VALUE_TABLE
    };
    return kinds[static_cast<size_t>(kind) - static_cast<size_t>(Kind::last_fixed) - 1];
}

// Tables of values are left to the caller, because they need memory.
inline void merge_part(FileCounters& counters, const Record& part) {
    counters.has_layer[describe_part(part.tag.kind()).layer] = true;
#define IOGAUGE_PART(name, layer, member)                                                                              \
    if (part.tag.kind() == Kind::name)                                                                                 \
        merge(counters.member, part.as<std::remove_reference_t<decltype(counters.member)>>());
#define IOGAUGE_VALUE_TABLE(name, layer, table)
#include "generated_layer_parts.inc"
#undef IOGAUGE_PART
#undef IOGAUGE_VALUE_TABLE
}

} // namespace iogauge::recording
