#include "library/runtime/uring/request.hpp"

#include "core/base/text.hpp"
#include "library/runtime/operations.hpp"
#include "library/runtime/transfers.hpp"

#include <sys/socket.h>

namespace iogauge::runtime::uring {
namespace {

using enum Opcode;
using Effect = Request::Effect;

Effect effect_of(const Submission& entry) {
    constexpr uint64_t passes_file = 1;
    switch (static_cast<Opcode>(entry.opcode)) {
    case read:
    case readv:
    case read_fixed:
    case readv_fixed:
    case read_multishot:
        return Effect::reads;
    case write:
    case writev:
    case write_fixed:
    case writev_fixed:
        return Effect::writes;
    case recv:
    case recvmsg:
        return Effect::receives;
    case send:
    case sendmsg:
    case send_zc:
    case sendmsg_zc:
        return Effect::sends;
    case fsync:
    case sync_file_range:
    case fallocate:
    case ftruncate:
    case fadvise:
    case openat:
    case openat2:
    case close:
    case statx:
    case splice:
    case tee:
    case renameat:
    case unlinkat:
    case mkdirat:
    case symlinkat:
    case linkat:
    case fsetxattr:
    case setxattr:
    case fgetxattr:
    case getxattr:
        return Effect::other;
    case uring_cmd:
    case recv_zc:
        return Effect::unknown;
    case msg_ring:
        return entry.address == passes_file ? Effect::unknown : Effect::none;
    default:
        return entry.opcode < static_cast<uint8_t>(first_unknown) ? Effect::none : Effect::unknown;
    }
}

IOGAUGE_INLINE void look_up(std::optional<Target>& target, const Context& context, int fd, bool is_registered) {
    if (!is_registered)
        target.emplace().look_up(*context.thread.process, fd);
    else if (const Target* registered = context.files.at(fd))
        target = *registered;
}

template <class T>
std::span<const T> unchecked_array(Memory& memory, uintptr_t address, size_t count) {
    const void* items = count != 0 ? memory.view_unchecked(address, count * sizeof(T)) : nullptr;
    return {static_cast<const T*>(items), items ? count : 0};
}

std::span<const iovec> unchecked_vector(Memory& memory, uintptr_t address, size_t count) {
    return unchecked_array<iovec>(memory, address, count <= IOV_MAX ? count : 0);
}

void describe_buffers(Request& request, std::span<const iovec> vector) {
    Transfer sums;
    runtime::describe_vector(sums, vector);
    request.requested = sums.requested;
    request.buffer = sums.buffer;
}

void copy_paths(Request& request, const Context& context, uintptr_t first, uintptr_t second = 0) {
    if (!(request.paths = context.spare_paths.pop()) && !(request.paths = context.thread.process->make<PathCopies>()))
        return;
    for (const int index : {0, 1}) {
        const uintptr_t address = index == 0 ? first : second;
        if (const char* text = address != 0 ? context.memory.text_unchecked(address) : nullptr)
            request.path[index] = (TextBuilder(request.paths->texts[index]) << text).c_str();
    }
}

uint32_t new_index(const Submission& entry, const Outcome& outcome) {
    return entry.file_index == any_free_index ? outcome.result : entry.file_index - 1;
}

// A registered file has no descriptor, so the kernel is asked about its name.
void count_registered_open(const Request& request, const Outcome& outcome, const Context& context) {
    Thread& thread = context.thread;
    Process& process = *thread.process;
    File* file = request.path[0] ? process.names.file_at({request.entry.fd, request.path[0]}) : nullptr;
    if (file)
        process.open_files.classify_by_name(*file);
    const Target target{.file = {file, file ? file->device() : 0},
                        .kind = file ? file->name->kind : FileKind::unknown,
                        .file_alignment = file ? file->name->file_alignment : 0};
    context.files.set(process, new_index(request.entry, outcome), target);
    record_open_of(thread, outcome, target.file, static_cast<int>(request.entry.operation_flags), request.entry.length);
}

void count_open(const Request& request, const Outcome& outcome, bool is_fresh, const Context& context) {
    const Submission& entry = request.entry;
    Thread& thread = context.thread;
    const auto flags = static_cast<int>(entry.operation_flags);
    if (entry.file_index != 0 && !outcome.failed())
        return count_registered_open(request, outcome, context);
    if (is_fresh || outcome.failed())
        return record_open(thread, outcome, {entry.fd, request.path[0]}, flags, entry.length);
    // The program may have used the descriptor already, or closed it.
    File* file = request.path[0] ? thread.process->names.file_at({entry.fd, request.path[0]}) : nullptr;
    record_open_of(thread, outcome, {file, file ? file->device() : 0}, flags, entry.length);
}

void count_new_socket(const Submission& entry, const Outcome& outcome, bool is_fresh, const Context& context) {
    Process& process = *context.thread.process;
    if (outcome.failed())
        return;
    if (entry.file_index != 0) {
        File* file = process.tells_files_apart() ? process.names.shared_name("(sockets)") : nullptr;
        if (file)
            file->name->kind = FileKind::socket;
        context.files.set(process, new_index(entry, outcome),
                          {.file = {file, device_key(FileKind::socket, 0)}, .kind = FileKind::socket});
    } else if (is_fresh) {
        record_new_descriptor(context.thread, outcome);
    }
}

IOGAUGE_INLINE void count_transfer(Thread& thread, const Target& target, Transfer&& call) {
    if (!call.outcome.failed()) {
        bump(thread.charged_thread(target.file.file).totals->ring_bytes[call.direction], call.outcome.result);
        call.requested = std::max<uint64_t>(call.requested, call.outcome.result);
    }
    record_finished_transfer(thread, target, call);
}

constexpr Target no_target;

// A request that is linked to the open of its registered file learns that file only when it completes.
IOGAUGE_INLINE const Target& known_target(const Context& context, const std::optional<Target>& target, int index,
                                          const Outcome& outcome) {
    const Target* known = target ? &*target : context.files.at(index);
    if (!known && !outcome.failed())
        context.thread.process->store.note(recording::ring_unassigned);
    return known ? *known : no_target;
}

void count_copy(const Request& request, const Target& output, const Outcome& outcome, const Context& context) {
    constexpr uint32_t input_is_registered = 1U << 31;
    const Submission& entry = request.entry;
    const auto fd = static_cast<int>(entry.file_index);
    std::optional<Target> found;
    look_up(found, context, fd, (entry.operation_flags & input_is_registered) != 0);
    const Target& input = known_target(context, found, fd, outcome);
    const Ticks middle = outcome.time.start + outcome.time.length() / 2;
    const auto end = [&](Direction direction, uint64_t offset, uint64_t requested, Interval time) {
        return Transfer{.direction = direction,
                        .offset = request.opcode() == tee ? at_position : static_cast<int64_t>(offset),
                        .requested = requested,
                        .outcome = {outcome.result, outcome.error, time},
                        .route = Route::unaccounted};
    };
    count_transfer(context.thread, input, end(reading, entry.address, entry.length, {outcome.time.start, middle}));
    count_transfer(context.thread, output, end(writing, entry.offset, 0, {middle, outcome.time.end}));
}

IOGAUGE_COLD void count_other(const Request& request, const Target& target, const Outcome& outcome, bool is_fresh,
                              const Context& context) {
    Thread& thread = context.thread;
    const Submission& entry = request.entry;
    const PathAt first{entry.fd, request.path[0]};
    const PathAt second{static_cast<int>(entry.length), request.path[1]};
    const auto on_file = [&](IoOperation operation) {
        count_operation(thread, operation, subject_of(thread, target.file), outcome);
    };
    const auto named = [&](IoOperation operation, PathAt at) {
        count_operation(thread, operation, subject_at(thread, at, outcome), outcome);
    };
    switch (request.opcode()) {
    case fsync:
        return record_sync_of(thread, outcome, target.file, entry.operation_flags != 0 ? Sync::fdatasync : Sync::fsync);
    case sync_file_range:
        return record_sync_of(thread, outcome, target.file, Sync::other);
    case fallocate:
    case ftruncate:
        thread.process->open_files.invalidate_sizes();
        return on_file(IoOperation::truncate);
    case openat:
    case openat2:
        return count_open(request, outcome, is_fresh, context);
    case close:
        return record_close(thread, outcome, target.file);
    case statx:
        return record_statx(thread, outcome, first,
                            unchecked_array<struct statx>(context.memory, entry.offset, is_fresh ? 1 : 0).data());
    case splice:
    case tee:
        return count_copy(request, target, outcome, context);
    case renameat:
        return record_rename(thread, outcome, first, second, entry.operation_flags);
    case unlinkat:
        return named(IoOperation::unlink, first);
    case mkdirat:
        return named(IoOperation::mkdir, first);
    case symlinkat:
        return named(IoOperation::link, {entry.fd, second.path});
    case linkat:
        return named(IoOperation::link, second);
    case setxattr:
    case getxattr:
        return named(IoOperation::xattr, {AT_FDCWD, first.path});
    case fsetxattr:
    case fgetxattr:
        return on_file(IoOperation::xattr);
    default:
        return on_file(IoOperation::other);
    }
}

// Returns false for a request that is not on an open file.
__attribute__((noinline)) bool describe_arguments(Request& request, const Context& context) {
    Submission& entry = request.entry;
    Process& process = *context.thread.process;
    switch (request.opcode()) {
    case readv:
    case writev:
    case readv_fixed:
    case writev_fixed:
        request.has_unread_vector = true;
        return true;
    case sendmsg:
    case sendmsg_zc:
    case recvmsg:
        request.header_size = 0;
        for (const msghdr& message : unchecked_array<msghdr>(context.memory, entry.address, 1)) {
            describe_buffers(request, unchecked_vector(context.memory, reinterpret_cast<uintptr_t>(message.msg_iov),
                                                       message.msg_iovlen));
            constexpr uint16_t multishot = 2;
            constexpr uint32_t fixed_part = 16; // io_uring_recvmsg_out
            if ((entry.priority & multishot) != 0)
                request.header_size = fixed_part + message.msg_namelen + message.msg_controllen;
        }
        return true;
    case openat2: // From here on it looks like openat.
        for (const auto& how : unchecked_array<std::array<uint64_t, 2>>(context.memory, entry.offset, 1))
            std::tie(entry.operation_flags, entry.length) = std::pair(how[0], how[1]);
        [[fallthrough]];
    case openat:
        copy_paths(request, context, entry.address);
        [[fallthrough]];
    case accept:
    case socket:
        if (entry.file_index != 0)
            context.files.forget(entry.file_index - 1);
        return false;
    case statx:
    case unlinkat:
    case mkdirat:
        copy_paths(request, context, entry.address);
        return false;
    case renameat:
    case symlinkat:
    case linkat:
        copy_paths(request, context, entry.address, entry.offset);
        return false;
    case setxattr:
    case getxattr:
        copy_paths(request, context, entry.third_address);
        return false;
    case close:
        if (entry.file_index == 0) {
            request.target = Target{.file = process.open_files.note_closing(entry.fd)};
            return false;
        }
        entry.fd = static_cast<int>(entry.file_index - 1);
        entry.flags |= on_registered_file;
        return true;
    case files_update:
        if (static_cast<uint32_t>(entry.offset) == any_free_index) // Any entry that is thought free may be filled.
            context.files.clear();
        else
            context.files.update(context.thread, context.memory, entry.offset, entry.address, entry.length);
        return false;
    default:
        return request.does_io();
    }
}

} // namespace

void RegisteredFiles::update(Thread& thread, Memory& memory, uint32_t first, uintptr_t address, uint32_t count) {
    constexpr uint32_t most_files = 1 << 20;
    if (first > most_files || count > most_files)
        return;
    for (const int fd : unchecked_array<int>(memory, address, count)) {
        if (Target target; fd >= 0) {
            target.look_up(*thread.process, fd);
            set(*thread.process, first, target);
        } else if (fd != keeps_file) {
            forget(first);
        }
        ++first;
    }
}

void RegisteredFiles::set(Process& process, uint32_t index, const Target& target) {
    if (entries_.grow_to(size_t{index} + 1))
        entries_[index] = target;
    else
        process.store.note(recording::could_not_grow);
}

void RegisteredFiles::forget(uint32_t index) {
    if (index < entries_.size())
        entries_[index].reset();
}

void describe(Request& request, const Context& context) {
    // The commonest requests avoid both switches, whose jumps are mispredicted after a system call.
    const bool is_plain = IOGAUGE_LIKELY(request.opcode() == read || request.opcode() == write);
    request.effect = !is_plain ? effect_of(request.entry) : request.opcode() == read ? Effect::reads : Effect::writes;
    request.requested = request.entry.length;
    request.buffer = request.entry.address;
    if (is_plain || (request.effect != Effect::unknown && describe_arguments(request, context)))
        look_up(request.target, context, request.entry.fd, (request.entry.flags & on_registered_file) != 0);
}

void describe_vector(Request& request, Memory& memory, bool is_accepted) {
    const Submission& entry = request.entry;
    request.has_unread_vector = false;
    if (!is_accepted)
        return describe_buffers(request, unchecked_vector(memory, entry.address, entry.length));
    if (const void* vector = memory.view(entry.address, entry.length * sizeof(iovec)))
        describe_buffers(request, {static_cast<const iovec*>(vector), entry.length});
}

void count_result(const Request& request, const Outcome& outcome, bool is_fresh, const Context& context) {
    const Submission& entry = request.entry;
    const Effect effect = request.effect;
    if (request.opcode() == accept || request.opcode() == socket)
        return count_new_socket(entry, outcome, is_fresh, context);
    if (request.opcode() == fixed_fd_install && is_fresh)
        return record_new_descriptor(context.thread, outcome);
    if (effect == Effect::none)
        return;
    const bool has_file = !request.has_unknown_file && (request.target || (entry.flags & on_registered_file) != 0);
    const Target& target = has_file ? known_target(context, request.target, entry.fd, outcome) : no_target;
    if (effect == Effect::other)
        return count_other(request, target, outcome, is_fresh, context);
    const bool is_message = effect == Effect::receives || effect == Effect::sends;
    const int64_t moved = request.opcode() == recvmsg && !outcome.failed()
                              ? std::max<int64_t>(outcome.result - request.header_size, 0)
                              : outcome.result;
    count_transfer(context.thread, target,
                   {.direction = effect == Effect::reads || effect == Effect::receives ? reading : writing,
                    .offset = is_message ? at_position : static_cast<int64_t>(entry.offset),
                    .requested = request.requested,
                    .buffer = request.buffer,
                    .outcome = {moved, outcome.error, {outcome.time.start, outcome.time.end}},
                    .route = is_message ? Route::message : Route::unaccounted,
                    .appends = !is_message && (entry.operation_flags & RWF_APPEND) != 0,
                    .never_appends = !is_message && (entry.operation_flags & no_append) != 0});
}

} // namespace iogauge::runtime::uring
