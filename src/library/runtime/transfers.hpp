// Recording reads and writes.
#pragma once

#include "library/runtime/file_totals.hpp"
#include "library/runtime/history.hpp"
#include "library/runtime/process.hpp"

#include <sys/uio.h>

namespace iogauge::runtime {

IOGAUGE_INLINE void count_in_totals(Thread& thread, const Transfer& call, File* file, FileKind kind) {
    Thread& charged = thread.charged_thread(file);
    Totals& totals = *charged.totals;
    if (&charged != &thread) [[unlikely]]
        bump(totals.time_inside_mpi, call.outcome.time.length());
    auto& flows = call.route == Route::message ? totals.message
                  : kind == FileKind::socket   ? totals.socket
                                               : totals.direct;
    count(flows[call.direction], call);
    if (is_irregular(call)) [[unlikely]]
        if (Totals* of_file = file_totals(thread, [&] { return file; }))
            count_irregular(of_file->direct[call.direction], call);
    if (call.route == Route::unaccounted && !call.outcome.failed())
        bump(totals.unaccounted_bytes[call.direction], call.outcome.result);
}

// `offset` may be `at_position` only for a pipe, socket or terminal, whose transfers follow one another by nature.
IOGAUGE_INLINE void count_in_file(Thread& thread, File* file, const Transfer& call, int64_t offset,
                                  uint32_t file_alignment) {
    FileUse* use = thread.use_of(file);
    if (Transfers* transfers = use ? thread.transfers(*use, call.direction) : nullptr) [[likely]]
        thread.count_access(*use, *transfers,
                            {.direction = call.direction,
                             .offset = offset == at_position ? static_cast<int64_t>(transfers->bytes) : offset,
                             .size = static_cast<uint64_t>(call.outcome.result),
                             .buffer = call.buffer,
                             .file_alignment = file_alignment,
                             .time = call.outcome.time});
}

// The path that every transfer on a descriptor takes. The wrappers of the commonest calls have it inline, where the
// compiler drops what cannot apply to them; all others call `record_transfer`.
IOGAUGE_INLINE void count_transfer(Thread& thread, Process& process, const Transfer& call) {
    const bool failed = call.outcome.failed();
    Description* description =
        process.examined(call.fd, !failed && call.offset == at_position ? call.outcome.result : 0);
    File* file = description ? description->file : nullptr;
    count_in_totals(thread, call, file, description ? description->kind : FileKind::unknown);
    int64_t offset = call.offset;
    if (!failed && file) [[likely]] {
        if (description->has_position()) [[likely]]
            offset = process.place(thread, *description, call);
        count_in_file(thread, file, call, offset, description->file_alignment);
    }
    remember(thread, call, file, offset);
}

void record_transfer(Thread& thread, const Transfer& call);

// For a transfer whose file and place are known already.
void record_placed_transfer(Thread& thread, const Transfer& call, File* file, FileKind kind, uint32_t file_alignment);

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
