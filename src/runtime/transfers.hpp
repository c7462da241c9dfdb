// Recording reads and writes: the hot path, inlined into the commonest wrappers.
#pragma once

#include "runtime/process.hpp"

#include <sys/uio.h>

namespace iogauge::runtime {

IOGAUGE_INLINE void count_in_totals(Thread& thread, const Transfer& call, const File* file, FileKind kind) {
    Thread& answerable = thread.answerable_for(file);
    Totals& totals = *answerable.totals;
    if (&answerable != &thread) [[unlikely]]
        bump(totals.time_inside_mpi, call.outcome.time.length());
    auto& flows = call.route == Route::message ? totals.message
                  : kind == FileKind::socket   ? totals.socket
                                               : totals.direct;
    count(flows[call.direction], call);
    if (call.route == Route::unaccounted && !call.outcome.failed())
        bump(totals.unaccounted_bytes[call.direction], call.outcome.result);
}

// `offset` may be `at_position` only for a pipe, socket or terminal, whose transfers follow one another by nature.
IOGAUGE_INLINE void count_in_file(Thread& thread, File* file, const Transfer& call, int64_t offset,
                                  uint32_t file_alignment) {
    FileUse* use = thread.use_of(file);
    Transfers* transfers = use ? thread.transfers(*use, call.direction) : nullptr;
    if (!transfers) [[unlikely]]
        return;
    thread.count_access(*use, *transfers,
                        {.direction = call.direction,
                         .offset = offset == at_position ? static_cast<int64_t>(transfers->bytes) : offset,
                         .size = static_cast<uint64_t>(call.outcome.result),
                         .buffer = call.buffer,
                         .file_alignment = file_alignment,
                         .time = call.outcome.time});
}

IOGAUGE_INLINE void record_transfer_inline(Thread& thread, const Transfer& call) {
    Process& process = *thread.process;
    const bool failed = call.outcome.failed();
    const int64_t moved = !failed && call.offset == at_position ? call.outcome.result : 0;
    Description* description = process.examined(call.fd, moved);
    count_in_totals(thread, call, description ? description->file : nullptr,
                    description ? description->kind : FileKind::unknown);
    if (failed || !description || !description->file) [[unlikely]]
        return;
    const int64_t offset = description->has_position() ? process.place(*description, call.fd, call.direction,
                                                                       call.offset, call.outcome.result, call.appends)
                                                       : call.offset;
    count_in_file(thread, description->file, call, offset, description->file_alignment);
}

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
