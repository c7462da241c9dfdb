// Recording reads and writes.
#pragma once

#include "library/runtime/file_totals.hpp"
#include "library/runtime/history.hpp"
#include "library/runtime/process.hpp"

#include <sys/uio.h>

namespace iogauge::runtime {

inline constexpr int no_append = 0x20; // RWF_NOAPPEND, which older headers lack

IOGAUGE_INLINE void count_in_totals(Thread& thread, const Transfer& call, File* file, FileKind kind) {
    Thread& charged = thread.charged_thread(file);
    Totals& totals = *charged.totals;
    if (&charged != &thread) [[unlikely]]
        bump(totals.time_inside_mpi, call.outcome.time.length());
    auto& flows = call.route == Route::message                 ? totals.message
                  : IOGAUGE_UNLIKELY(kind == FileKind::socket) ? totals.socket
                                                               : totals.direct;
    count(flows[call.direction], call);
    if (is_irregular(call)) [[unlikely]]
        if (Totals* of_file = file_totals(thread, [&] { return file; }))
            count_irregular(of_file->direct[call.direction], call);
    if (call.route == Route::unaccounted && !call.outcome.failed())
        bump(totals.unaccounted_bytes[call.direction], call.outcome.result);
}

// `use` is from `use_for_transfer`. `offset` may be `at_position` only for a pipe, socket or terminal, whose transfers
// follow one another by nature.
IOGAUGE_INLINE void count_in_file(Thread& thread, FileUse& use, const Transfer& call, int64_t offset,
                                  uint32_t file_alignment) {
    const uint64_t bytes_so_far = use.transfers[call.direction]->bytes;
    thread.files.count_access(use, {.direction = call.direction,
                                    .offset = offset == at_position ? static_cast<int64_t>(bytes_so_far) : offset,
                                    .size = static_cast<uint64_t>(call.outcome.result),
                                    .buffer = call.buffer,
                                    .file_alignment = file_alignment,
                                    .time = call.outcome.time});
}

// Counts every transfer on a descriptor. `description` is null if the descriptor is not open. `use` is null if the
// call failed, or its file has no counters.
IOGAUGE_INLINE void count_transfer(Thread& thread, Process& process, const Transfer& call, Description* description,
                                   FileUse* use) {
    const FileOnDevice place = file_on_device(description);
    File* file = place.file;
    Thread& charged = thread.charged_thread(file);
    count_in_totals(thread, call, file, description ? description->kind : FileKind::unknown);
    int64_t offset = call.offset;
    if (!call.outcome.failed() && IOGAUGE_LIKELY(file) && IOGAUGE_LIKELY(description->has_position()))
        offset = process.open_files.place(thread, *description, call);
    if (IOGAUGE_LIKELY(use))
        count_in_file(thread, *use, call, offset, description->file_system.alignment);
    charged.devices.count(place.device, call.direction, call.outcome.result, call.outcome.time);
    remember(thread, call, file, offset);
}

// Finds the transfer's description and counters, asking the kernel and growing the recording if need be, and counts it.
void record_transfer(Thread& thread, const Transfer& call);

// Does the same and returns true, provided that the call was an ordinary one and all that it needs has been found
// before. The wrappers of the commonest calls have this inline, where the compiler drops what cannot apply.
IOGAUGE_INLINE bool record_ordinary_transfer(Thread& thread, Process& process, const Transfer& call) {
    Description* description = process.descriptors.low_description(call.fd);
    if (is_irregular(call) || IOGAUGE_UNLIKELY(thread.owner) || !process.open_files.is_current(description))
        return false;
    FileUse* use = nullptr;
    if (const File* file = description->file; IOGAUGE_LIKELY(file)) {
        use = thread.files.last_use_on(call.fd, file);
        if (IOGAUGE_UNLIKELY(!use) || IOGAUGE_UNLIKELY(!use->transfers[call.direction]))
            return false;
    }
    count_transfer(thread, process, call, description, use);
    return true;
}

// Whether the descriptor is known to be on a regular file of a local file system.
IOGAUGE_INLINE bool is_on_local_file(const Process& process, int fd) {
    const Description* description = process.descriptors.low_description(fd);
    return process.open_files.is_current(description) && IOGAUGE_LIKELY(description->kind == FileKind::regular) &&
           IOGAUGE_LIKELY(description->file_system.is_local);
}

// For a transfer whose file and place are known already.
void record_placed_transfer(Thread& thread, const Transfer& call, FileOnDevice place, FileKind kind,
                            uint32_t file_alignment);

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
