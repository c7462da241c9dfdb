// The stored form of a thread's trace: events of one to fifteen words, in records of the kind `trace`.
#pragma once

#include "core/model/mpi.hpp"
#include "core/model/states.hpp"

#include <bit>
#include <span>

namespace iogauge::recording {

// The word after the head is the time. Words that an event lacks read as zero, so trailing zeroes need not be stored.
enum class EventKind : uint8_t {
    unfinished = 1, // its writer was killed, or has jumped out of a signal handler
    io,             // see IoEvent
    enter,          // detail: the StateFamily; subject: the MPI function's row, or the region's number
    leave,          // the same; word 2: the site
    mark,           // the same; word 2: the program's value
    send,           // subject: the communicator; word 2: peer and tag; word 3: bytes
    receive,        // the same; word 4: when it was posted
    new_thread,     // the slot has gone to another thread
    // These add to the MPI call that is left next. See recording/mpi_trace.hpp.
    collective,   // subject: the communicator; word 2: the root; words 3 and 4: bytes received and sent
    file_access,  // detail: the IoOperation; subject: the file; word 2: the offset, or -1; word 3: bytes
    other_bytes,  // words 2 and 3: bytes received and sent
    awaited_send, // word 2: how many MPI sends this slot had stored before that one
};

struct EventHead {
    uint64_t kind_code : 6;
    uint64_t words : 4; // with this one
    uint64_t detail : 6;
    uint64_t subject : 28;
    uint64_t small : 20;

    [[nodiscard]] EventKind kind() const { return static_cast<EventKind>(kind_code); }
};
static_assert(sizeof(EventHead) == sizeof(uint64_t));

using EventWords = std::array<uint64_t, 15>;

// The subject of the messages that a program declares itself. Their peers are ranks of the job.
inline constexpr uint32_t programs_own_communicator = 0;

IOGAUGE_INLINE uint64_t peer_and_tag(int32_t peer, int32_t tag) {
    return uint64_t{static_cast<uint32_t>(peer)} << 32 | static_cast<uint32_t>(tag);
}

// The NUL-terminated name follows. The record's subject is the region's number.
struct RegionName {
    MpiKind kind;
    Construct construct;
    uint8_t counts_job; // 1 if each of its entries has a JobSpan
    uint8_t reserved[5];
};

// Three words for a call of under a megabyte and a few milliseconds, and four for any other. A site makes five.
struct IoEvent {
    static constexpr uint64_t no_offset = ~uint64_t{0};
    static constexpr uint32_t no_file = (1U << 28) - 1;

    IoOperation operation = IoOperation::read;
    bool through_stream = false;
    bool failed = false;
    uint32_t file = no_file;
    uint32_t size = 0; // of a failed call, errno
    uint64_t offset = no_offset;
    Interval time{};
    uint32_t site = 0;

    // `words` is left for the writer.
    [[nodiscard]] IOGAUGE_INLINE EventHead head() const {
        // Four bits hold the operation. The rare ones that do not fit are traced as `other`.
        const IoOperation stored = static_cast<uint64_t>(operation) <= low(4) ? operation : IoOperation::other;
        const uint64_t detail = static_cast<uint64_t>(stored) | (through_stream ? 16 : 0) | (failed ? 32 : 0);
        return {static_cast<uint64_t>(EventKind::io), 0, detail, file, size & low(20)};
    }
    [[nodiscard]] IOGAUGE_INLINE uint64_t low_word() const { return (offset + 1) << 24 | (time.length() & low(24)); }
    [[nodiscard]] IOGAUGE_INLINE uint64_t high_word() const {
        return (offset + 1) >> 40 << 40 | uint64_t{size} >> 20 << 28 | (time.length() >> 24 & low(28));
    }

    static IoEvent decode(const EventWords& words) {
        const auto head = std::bit_cast<EventHead>(words[0]);
        return {.operation = static_cast<IoOperation>(head.detail & low(4)),
                .through_stream = (head.detail & 16) != 0,
                .failed = (head.detail & 32) != 0,
                .file = static_cast<uint32_t>(head.subject),
                .size = static_cast<uint32_t>(head.small | (words[3] >> 28 & low(12)) << 20),
                .offset = (words[2] >> 24 | words[3] >> 40 << 40) - 1,
                .time = {words[1], words[1] + ((words[2] & low(24)) | (words[3] & low(28)) << 24)},
                .site = static_cast<uint32_t>(words[4])};
    }

private:
    static constexpr uint64_t low(int bits) { return (uint64_t{1} << bits) - 1; }
};

} // namespace iogauge::recording
