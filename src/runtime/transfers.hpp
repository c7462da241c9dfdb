// Recording reads and writes.
#pragma once

#include "runtime/process.hpp"

#include <sys/uio.h>

namespace iogauge::runtime {

// Counts a whole transfer at the position, if it repeats the thread's previous one on `fd`: what `count` in
// src/model does for such a call, with every decision already taken. False if `record_transfer` must do it.
IOGAUGE_INLINE bool continue_streak(Thread& thread, const Process& process, Direction direction, int fd, uint64_t size,
                                    uintptr_t buffer, Interval time) {
    if (thread.in_streak) [[unlikely]]
        return false;
    thread.in_streak = true;
    signal_fence();
    const Streak& streak = thread.streak_for(fd, direction);
    bool repeats = streak.fd == fd && streak.size == size && streak.slot->changes == streak.descriptor_changes;
    if (repeats && streak.transfers) [[likely]] {
        Cursor& cursor = *streak.cursor;
        repeats = process.is_plain(*streak.description, direction) && *streak.position == cursor.last[direction] + 1 &&
                  cursor.previous == direction + 1;
        if (repeats) [[likely]] {
            Transfers& transfers = *streak.transfers;
            const int64_t offset = arch::fetch_add_unshared(*streak.position, static_cast<int64_t>(size));
            const uint64_t last = offset + size - 1;
            cursor.last[direction] = static_cast<int64_t>(last);
            transfers.max_byte = std::max(transfers.max_byte, last);
            bump(transfers.bytes, size);
            bump(transfers.consecutive);
            bump(*streak.size_bucket);
            bump(*streak.size_count);
            bump(transfers.file_unaligned, (offset & streak.alignment_mask) != 0);
            if (buffer % memory_alignment != 0)
                bump(transfers.memory_unaligned);
            count_time(transfers, time, size);
        }
    }
    if (repeats) [[likely]] {
        bump(streak.flow->calls);
        bump(streak.flow->bytes, size);
        if (time.end != 0)
            bump(streak.flow->time, time.length());
    }
    signal_fence();
    thread.in_streak = false;
    return repeats;
}

// For a transfer whose file and place are known already.
void record_placed_transfer(Thread& thread, const Transfer& call, File* file, FileKind kind, uint32_t file_alignment);

void record_transfer(Thread& thread, const Transfer& call);

// Fills in the requested size and the buffers' alignment. Call only after the kernel has accepted the vector.
void describe_vector(Transfer& call, std::span<const iovec> vector);

// One end of sendfile, copy_file_range, splice or tee.
struct CopyEnd {
    int fd = -1;
    const int64_t* offset_after = nullptr; // the call's offset argument, which the kernel has advanced
};

// One read and one write, which share the call's time equally.
void record_copy(Thread& thread, CopyEnd from, CopyEnd to, uint64_t requested, Route route, const Outcome& outcome);

Direction vmsplice_direction(const Thread& thread, int fd);

} // namespace iogauge::runtime
