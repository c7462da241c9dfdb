// One thread's counters for one file, in parts, so that a file pays only for what is done to it.
// All zeroes is a valid, empty part.
#pragma once

#include "core/base/atomic.hpp"
#include "core/model/call.hpp"
#include "core/model/size_histogram.hpp"

#include <span>

namespace iogauge {

enum class FileKind : uint8_t { unknown, regular, block_device, directory, device, pipe, socket, other };

// All pipes share one row, as do all sockets and the like, and, as in Darshan, have no POSIX counters.
inline bool is_nameless(FileKind kind, const char* path) {
    return kind >= FileKind::pipe && path[0] != '/';
}

// The structs of the tables in events/layers/, each with its `merge`, and LayerCounters, which has one of each part.
#include "generated_layer_structs.inc"

template <class T>
using ByValueTable = std::array<T, value_tables.size()>;

// One entry in a table of access sizes or strides.
struct ValueCount {
    uint64_t key = 0; // the value plus 1; 0 in a free entry
    uint64_t count = 0;
};

inline constexpr size_t distinct_sizes = 32;
// A file's first transfer always has stride 0, which takes one of the 32 places but is never reported.
inline constexpr size_t distinct_strides = 31;

// Where a thread's last transfers of a file ended.
struct Cursor {
    ByDirection<int64_t> last{};
    uint8_t previous = 0; // the direction plus 1; 0 before the first transfer
};

// A successful transfer, once its place in the file is known.
struct Access {
    Direction direction = reading;
    int64_t offset = 0;
    uint64_t size = 0;
    uintptr_t buffer = 0;
    uint32_t file_alignment = 0; // 0 if unknown
    Interval time;
};

IOGAUGE_INLINE void extend(Interval& span, Interval call) {
    if (call.start - 1 < span.start - 1) [[unlikely]] // 0, "never", wraps around to the latest moment
        span.start = call.start;
    if (IOGAUGE_LIKELY(call.end > span.end))
        span.end = call.end;
}

IOGAUGE_INLINE void reach(uint64_t& max_byte, int64_t end) {
    if (IOGAUGE_LIKELY(end > 0 && static_cast<uint64_t>(end - 1) > max_byte))
        max_byte = static_cast<uint64_t>(end - 1);
}

IOGAUGE_INLINE bool is_misaligned(uint64_t offset, uint32_t alignment) {
    if ((alignment & (alignment - 1)) == 0) [[likely]]
        return alignment != 0 && (offset & (alignment - 1)) != 0;
    return offset % alignment != 0;
}

IOGAUGE_INLINE void count_time(Transfers& transfers, Interval time, uint64_t size) {
    if (time.end == 0)
        return;
    bump(transfers.time, time.length());
    extend(transfers.span, time);
    if (time.length() > transfers.slowest_time) [[unlikely]] {
        transfers.slowest_time = time.length();
        transfers.slowest_size = size;
    }
}

// Applies Darshan's rules, oddities included, so that values compare. Returns the stride.
IOGAUGE_INLINE uint64_t count(Transfers& transfers, Cursor& cursor, const Access& access) {
    const auto offset = static_cast<uint64_t>(access.offset);
    const auto end = static_cast<int64_t>(offset + access.size);
    const int64_t last = cursor.last[access.direction];
    cursor.last[access.direction] = end - 1;

    bump(transfers.bytes, access.size);
    if (IOGAUGE_LIKELY(access.size != 0))
        reach(transfers.max_byte, end);
    if (cursor.previous != access.direction + 1) [[unlikely]] {
        bump(transfers.switches, cursor.previous != 0);
        cursor.previous = access.direction + 1;
    }
    if (IOGAUGE_UNLIKELY(access.buffer % memory_alignment != 0))
        bump(transfers.memory_unaligned);
    bump(transfers.file_unaligned, is_misaligned(offset, access.file_alignment));

    count_time(transfers, access.time, access.size);

    // These use masks, because a branch that is taken is mispredicted after every system call.
    const uint64_t gap = (offset - static_cast<uint64_t>(last) - 1) & -uint64_t{access.offset > last};
    bump(transfers.consecutive, access.offset == last + 1);
    bump(transfers.skips, gap != 0);
    bump(transfers.sizes[size_bucket(access.size)]);
    return gap & -uint64_t{last != 0};
}

// False if the table is full and does not hold the value.
IOGAUGE_INLINE bool count_value(std::span<ValueCount> table, uint64_t value) {
    for (ValueCount& entry : table) {
        if (entry.key == 0) [[unlikely]]
            replace_if(entry.key, 0, value + 1);
        if (entry.key == value + 1) {
            bump(entry.count);
            return true;
        }
    }
    return false;
}

} // namespace iogauge
