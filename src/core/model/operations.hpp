// One thread's calls of each operation, on one device and on one file. The structs are stored: append fields, never
// insert. All zeroes is a valid record.
#pragma once

#include "core/model/file_parts.hpp"
#include "core/model/states.hpp"

#include <bit>

namespace iogauge {

// Says what a call was made on: a file system's files and folders, its character devices, pipes, sockets, or other
// descriptors. 0 stands for a call on nothing that is known. See recording/mounts.hpp for the device.
using DeviceKey = uint32_t;

inline constexpr int device_bits = 24;

inline DeviceKey device_key(FileKind kind, uint32_t device) {
    return (kind >= FileKind::device ? static_cast<uint32_t>(kind) << device_bits : 0) |
           (kind < FileKind::pipe ? device : 0);
}

// Each power of two has four buckets, so a bucket's middle is within an eighth of every time in it.
inline constexpr size_t latency_buckets = 160;

IOGAUGE_INLINE size_t latency_bucket(Ticks time) {
    const int shift = static_cast<int>(std::bit_width(time | 4)) - 3;
    return std::min<size_t>(4 * shift + (time >> shift), latency_buckets - 1);
}

inline Ticks shortest_in_bucket(size_t bucket) {
    return bucket < 8 ? bucket : Ticks{4 + bucket % 4} << (bucket / 4 - 1);
}

// The record's subject is a DeviceKey.
struct DeviceCalls {
    uint64_t operation; // an IoOperation plus 1
    uint64_t calls;
    uint64_t bytes;
    Ticks time;
    Ticks longest;
    uint64_t errors;
    Ticks first_end;
    // The first calls' buckets plus 1. Most programs make few calls of most operations, and so need no histogram.
    std::array<uint8_t, 16> first_latencies;
};

// The latencies of the further calls. The record's subject is a DeviceKey.
struct DeviceLatencies {
    uint64_t operation; // an IoOperation plus 1
    std::array<uint64_t, latency_buckets> calls;
};

// A record holds a few of these, and its subject is the number of a file or folder. Of reads and writes it holds only
// the failed ones, since the layers count the rest.
struct FileCalls {
    static constexpr size_t in_record = 3;
    static constexpr uint64_t one_error = 1 << 8;

    uint64_t operation_and_errors; // The low byte is an IoOperation plus 1, and 0 in a free entry.
    uint64_t calls;
    Ticks time;

    [[nodiscard]] uint64_t operation_plus_one() const { return operation_and_errors % one_error; }
    [[nodiscard]] uint64_t errors() const { return operation_and_errors / one_error; }
};

// A successful rename. Both are numbers of names.
struct Rename {
    uint32_t from;
    uint32_t to;
    Ticks moment;
};

} // namespace iogauge
