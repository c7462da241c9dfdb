#include "library/runtime/transfers.hpp"

namespace iogauge::runtime {

void record_transfer(Thread& thread, const Transfer& call) {
    Process& process = *thread.process;
    const bool failed = call.outcome.failed();
    Description* description =
        process.open_files.examined(call.fd, !failed && call.offset == at_position ? call.outcome.result : 0);
    FileUse* use = description && !failed ? thread.files.use_for_transfer(description->file, call.direction) : nullptr;
    if (use && !thread.owner)
        thread.files.note_use_on(call.fd, use);
    if (failed && description)
        thread.files.count_call(description->file, operation_of(call.direction), call.outcome);
    count_transfer(thread, process, call, description, use);
}

void record_placed_transfer(Thread& thread, const Transfer& call, FileOnDevice place, FileKind kind,
                            uint32_t file_alignment) {
    File* file = place.file;
    count_in_totals(thread, call, file, kind);
    thread.charged_thread(file).devices.count(place.device, call.direction, call.outcome.result, call.outcome.time);
    if (call.outcome.failed())
        thread.files.count_call(file, operation_of(call.direction), call.outcome);
    if (FileUse* use = call.outcome.failed() ? nullptr : thread.files.use_for_transfer(file, call.direction))
        count_in_file(thread, *use, call, call.offset, file_alignment);
    remember(thread, call, file, call.offset);
}

void describe_vector(Transfer& call, std::span<const iovec> vector) {
    for (const iovec& element : vector) {
        call.requested += element.iov_len;
        call.buffer |= reinterpret_cast<uintptr_t>(element.iov_base);
    }
}

void record_copy(Thread& thread, CopyEnd from, CopyEnd to, uint64_t requested, Route route, const Outcome& outcome) {
    constexpr uint64_t kernel_limit = 0x7ffff000; // cat and cp ask for 2^63 bytes at a time
    const auto record_end = [&](Direction direction, CopyEnd end, uint64_t asked, Interval time) {
        const bool positioned = !outcome.failed() && end.offset_after;
        record_transfer(thread, {.direction = direction,
                                 .fd = end.fd,
                                 .offset = positioned ? *end.offset_after - outcome.result : at_position,
                                 .requested = asked,
                                 .outcome = {outcome.result, outcome.error, time},
                                 .route = route});
    };
    const Ticks middle = outcome.time.start + outcome.time.length() / 2;
    record_end(reading, from, std::min(requested, kernel_limit), {outcome.time.start, middle});
    record_end(writing, to, outcome.result, {middle, outcome.time.end});
}

Direction vmsplice_direction(const Thread& thread, int fd) {
    return (thread.process->inspector().flags(fd) & O_ACCMODE) == O_RDONLY ? reading : writing;
}

} // namespace iogauge::runtime
