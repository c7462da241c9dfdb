// Folds stored file parts into a reader's counters.
#pragma once

#include "core/model/file_counters.hpp"
#include "core/recording/layout.hpp"

#include <algorithm>
#include <cstring>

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

// Tables of sizes and strides are left to the caller, who has the memory for them.
inline void merge_part(FileCounters& counters, const Record& part) {
    const Kind kind = part.tag.kind();
    const bool is_mpi = kind == Kind::mpi_file || kind == Kind::mpi_file_sizes;
    (kind == Kind::stream ? counters.has_stdio : is_mpi ? counters.has_mpiio : counters.has_posix) = true;
    if (kind == Kind::handling)
        merge(counters.handling, part.as<Handling>());
    else if (kind == Kind::upkeep)
        merge(counters.upkeep, part.as<Upkeep>());
    else if (kind == Kind::reads || kind == Kind::writes)
        merge(counters.transfers[kind == Kind::reads ? reading : writing], part.as<Transfers>());
    else if (kind == Kind::stream)
        merge(counters.stream, part.as<StreamCounters>());
    else if (kind == Kind::mpi_file)
        merge(counters.mpi, part.as<MpiFileCounters>());
}

} // namespace iogauge::recording
