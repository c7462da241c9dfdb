#include "library/runtime/transfers.hpp"

#include "library/runtime/file_totals.hpp"

namespace iogauge::runtime {
namespace {

IOGAUGE_INLINE Flow& count_in_totals(Thread& thread, const Transfer& call, File* file, FileKind kind) {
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
    return flows[call.direction];
}

// `offset` may be `at_position` only for a pipe, socket or terminal, whose transfers follow one another by nature.
IOGAUGE_INLINE FileUse* count_in_file(Thread& thread, File* file, const Transfer& call, int64_t offset,
                                      uint32_t file_alignment) {
    FileUse* use = thread.use_of(file);
    Transfers* transfers = use ? thread.transfers(*use, call.direction) : nullptr;
    if (!transfers) [[unlikely]]
        return nullptr;
    thread.count_access(*use, *transfers,
                        {.direction = call.direction,
                         .offset = offset == at_position ? static_cast<int64_t>(transfers->bytes) : offset,
                         .size = static_cast<uint64_t>(call.outcome.result),
                         .buffer = call.buffer,
                         .file_alignment = file_alignment,
                         .time = call.outcome.time});
    return use;
}

// False if a repeat of this transfer would need more than `continue_streak` does.
bool aim_at_file(Streak& streak, FileUse& use, Description& description, Direction direction) {
    const uint32_t alignment = description.file_alignment;
    streak.size_count = use.count_of_size(streak.size);
    streak.transfers = use.transfers[direction];
    streak.cursor = &use.cursor;
    streak.size_bucket = &streak.transfers->sizes[size_bucket(streak.size)];
    streak.alignment_mask = alignment != 0 ? alignment - 1 : 0;
    streak.own_position = static_cast<int64_t>(streak.transfers->bytes);
    streak.position = description.has_position() ? &description.position : &streak.own_position;
    return streak.size_count && (alignment & (alignment - 1)) == 0;
}

// A streak begins at the second transfer of one size, so that sizes that vary do not pay for it.
IOGAUGE_INLINE void consider_streak(Thread& thread, const Transfer& call, Description& description, Flow& flow,
                                    FileUse* use) {
    const auto size = static_cast<uint64_t>(call.outcome.result);
    if (call.offset != at_position || call.route != Route::plain || size == 0 || thread.owner || thread.in_streak)
        return;
    thread.in_streak = true;
    signal_fence();
    Streak& streak = thread.streak_for(call.fd, call.direction);
    streak.fd = -1;
    if (std::exchange(streak.size, size) == size) {
        streak.slot = thread.process->descriptors.entry(call.fd);
        streak.descriptor_changes = load(streak.slot->changes);
        streak.description = &description;
        streak.flow = &flow;
        streak.transfers = nullptr;
        if (load(streak.slot->description) == &description &&
            (!use || aim_at_file(streak, *use, description, call.direction)))
            streak.fd = call.fd;
    }
    signal_fence();
    thread.in_streak = false;
}

} // namespace

void record_transfer(Thread& thread, const Transfer& call) {
    Process& process = *thread.process;
    const bool failed = call.outcome.failed();
    const int64_t moved = !failed && call.offset == at_position ? call.outcome.result : 0;
    Description* description = process.examined(call.fd, moved);
    File* file = description ? description->file : nullptr;
    Flow& flow = count_in_totals(thread, call, file, description ? description->kind : FileKind::unknown);
    int64_t offset = call.offset;
    if (!failed && file && description->has_position()) {
        if (offset == at_position)
            description->note_mover(&thread);
        offset = process.place(*description, call.fd, call.direction, offset, call.outcome.result, call.appends);
    }
    remember(thread, {operation_of(call.direction), IoLayer::posix, file, offset, call.outcome});
    if (failed || !description) [[unlikely]]
        return;
    FileUse* use = file ? count_in_file(thread, file, call, offset, description->file_alignment) : nullptr;
    if (use || !file)
        consider_streak(thread, call, *description, flow, use);
}

void record_placed_transfer(Thread& thread, const Transfer& call, File* file, FileKind kind, uint32_t file_alignment) {
    count_in_totals(thread, call, file, kind);
    remember(thread, {operation_of(call.direction), IoLayer::posix, file, call.offset, call.outcome});
    if (!call.outcome.failed())
        count_in_file(thread, file, call, call.offset, file_alignment);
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
