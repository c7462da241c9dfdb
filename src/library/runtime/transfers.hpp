// Recording reads and writes.
#pragma once

#include "library/runtime/history.hpp"
#include "library/runtime/trace.hpp"

#include <sys/uio.h>

namespace iogauge::runtime {

// How much of a call's history a streak sees to. It leaves a transfer that needs more undone.
enum class StreakHistory : uint8_t {
    none,  // so that it calls no function
    trace, // for a thread that keeps one, and no sites
    any,
};

// Counts a whole transfer at the position, if it repeats the thread's previous one on `fd`: what `count` in
// src/core/model does for such a call, with every decision already taken. False if `record_transfer` must do it.
template <StreakHistory history>
IOGAUGE_INLINE bool continue_streak(Thread& thread, const Process& process, Direction direction, int fd, uint64_t size,
                                    uintptr_t buffer, Interval time) {
    const Streak& streak = thread.streak_for(fd, direction);
    const Ticks length = time.length();
    const Ticks due = history == StreakHistory::none ? thread.history_due : thread.heat_due;
    if (thread.in_streak || (history != StreakHistory::any && time.end >= due)) [[unlikely]]
        return false;
    thread.in_streak = true;
    signal_fence();
    const auto leave = [&](bool counted) __attribute__((always_inline)) {
        signal_fence();
        thread.in_streak = false;
        return counted;
    };
    if (streak.fd != fd || streak.size != size || streak.slot->changes != streak.descriptor_changes) [[unlikely]]
        return leave(false);
    if (Transfers* transfers = streak.transfers) [[likely]] {
        Cursor& cursor = *streak.cursor;
        const int64_t offset = cursor.last[direction] + 1;
        if (!process.is_plain(*streak.description, direction) || *streak.position != offset ||
            cursor.previous != direction + 1) [[unlikely]]
            return leave(false);
        const uint64_t last = offset + size - 1;
        bump(*reinterpret_cast<uint64_t*>(streak.position), size);
        cursor.last[direction] = static_cast<int64_t>(last);
        if (last > transfers->max_byte) [[likely]]
            transfers->max_byte = last;
        bump(transfers->bytes, size);
        bump(transfers->consecutive);
        bump(*streak.size_bucket);
        bump(*streak.size_count);
        if ((offset & streak.alignment_mask) != 0) [[likely]]
            bump(transfers->file_unaligned);
        if (buffer % memory_alignment != 0)
            bump(transfers->memory_unaligned);
        count_time(*transfers, time, size);
    }
    Flow& flow = *streak.flow;
    bump(flow.calls);
    bump(flow.bytes, size);
    if (time.end != 0)
        bump(flow.time, length);
    if (history == StreakHistory::trace || (history == StreakHistory::any && time.end >= thread.history_due)) {
        const bool is_placed = streak.transfers && streak.position != &streak.own_position;
        const int64_t offset =
            is_placed ? streak.cursor->last[direction] + 1 - static_cast<int64_t>(size) : at_position;
        const File* file = streak.description->file;
        if constexpr (history == StreakHistory::trace)
            append_event(thread, {.operation = operation_of(direction),
                                  .file = file ? file->number : recording::IoEvent::no_file,
                                  .size = static_cast<uint32_t>(size),
                                  .offset = static_cast<uint64_t>(offset),
                                  .time = time});
        else
            add_to_history(
                thread, {operation_of(direction), IoLayer::posix, file, offset, {static_cast<int64_t>(size), 0, time}});
    }
    return leave(true);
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
