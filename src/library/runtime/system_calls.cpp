#include "library/runtime/system_calls.hpp"

#include "library/runtime/mappings.hpp"
#include "library/runtime/operations.hpp"
#include "library/runtime/requests.hpp"
#include "library/runtime/transfers.hpp"
#include "library/runtime/uring/rings.hpp"

#include <linux/aio_abi.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

namespace iogauge::runtime {
namespace {

// The vocabulary of the table's formulas. Small numbers are positions of arguments.
struct Decoder {
    Thread& thread;
    const SystemCall& call;
    Memory& memory;
    const Outcome& outcome = call.outcome;

    [[nodiscard]] uint64_t word(int index) const { return call.arguments[index]; }
    [[nodiscard]] int integer(int index) const { return static_cast<int>(word(index)); }
    [[nodiscard]] int64_t offset(int index) const { return static_cast<int64_t>(word(index)); }

    template <class T>
    [[nodiscard]] std::span<const T> array(uintptr_t address, size_t count) const {
        const bool readable = !outcome.failed() && address != 0 && count != 0;
        const void* items = readable ? memory.view(address, count * sizeof(T)) : nullptr;
        return {static_cast<const T*>(items), items ? count : 0};
    }

    template <class T>
    [[nodiscard]] const T* pointer(int index, size_t count = 1) const {
        return array<T>(word(index), count).data();
    }

    [[nodiscard]] PathAt path_if(bool is_read, int index, int directory) const {
        return {directory, word(index) != 0 && is_read ? memory.text(word(index)) : nullptr};
    }
    [[nodiscard]] PathAt path(int index, int directory = AT_FDCWD) const {
        return path_if(may_read_path(thread, outcome), index, directory);
    }
    [[nodiscard]] PathAt path_at(int index) const { return path(index + 1, integer(index)); }

    [[nodiscard]] Transfer transfer(Direction direction, int64_t at, Route route) const {
        return {.direction = direction,
                .fd = integer(0),
                .offset = at,
                .outcome = outcome,
                .route = route,
                .not_ready = call.not_ready};
    }

    void buffer(Direction direction, int64_t at = at_position, Route route = Route::plain) const {
        Transfer described = transfer(direction, at, route);
        described.buffer = word(1);
        described.requested = word(2);
        record_transfer(thread, described);
    }

    void vector(Direction direction, int64_t at = at_position, int flags = 0, Route route = Route::plain) const {
        Transfer described = transfer(direction, at, route);
        described.appends = (flags & RWF_APPEND) != 0;
        described.never_appends = (flags & no_append) != 0;
        describe_vector(described, array<iovec>(word(1), word(2)));
        record_transfer(thread, described);
    }

    void describe_message(Transfer& described, const msghdr& message) const {
        describe_vector(described, array<iovec>(reinterpret_cast<uintptr_t>(message.msg_iov), message.msg_iovlen));
    }

    void message(Direction direction) const {
        Transfer described = transfer(direction, at_position, Route::message);
        if (const auto* header = pointer<msghdr>(1))
            describe_message(described, *header);
        record_transfer(thread, described);
    }

    void messages(Direction direction) const {
        Transfer described = transfer(direction, at_position, Route::message);
        described.outcome.result = std::min<int64_t>(outcome.result, 0);
        for (const mmsghdr& entry : array<mmsghdr>(word(1), outcome.result)) {
            described.outcome.result += entry.msg_len;
            describe_message(described, entry.msg_hdr);
        }
        record_transfer(thread, described);
    }

    [[nodiscard]] CopyEnd copy_end(int fd, int offset) const { return {integer(fd), pointer<int64_t>(offset)}; }

    void open_how() const {
        const auto* how = pointer<uint64_t>(2, 2); // flags, mode
        record_open(thread, outcome, path_at(0), how ? static_cast<int>(how[0]) : 0, how ? how[1] : 0);
    }

    void named(IoOperation operation, PathAt at) const {
        count_operation(thread, operation, subject_at(thread, at, outcome), outcome);
    }

    void on_descriptor(IoOperation operation) const {
        count_operation(thread, operation, subject_of(thread, integer(0)), outcome);
    }

    // If neither time is to change, the kernel succeeds without reading the name.
    void set_times() const {
        const auto* times = pointer<timespec>(2, 2);
        const bool changes_nothing = times && times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT;
        named(IoOperation::setattr, path_if(!changes_nothing && may_read_path(thread, outcome), 1, integer(0)));
    }

    void statfs_by_name() const {
        count_operation(thread, IoOperation::statfs, subject_within(thread, path(0), outcome), outcome);
    }

    // The new name is the second, which the kernel may not have read if it found fault with the first.
    void link(int index, int directory) const {
        named(IoOperation::link, path_if(!outcome.failed() || outcome.error == EEXIST, index, directory));
    }

    // Unless the size is wrong, EINVAL says that the name is no link, which is this call's commonest answer.
    void read_link(int index, int directory) const {
        const bool is_no_link = outcome.error == EINVAL && integer(index + 2) > 0;
        const uintptr_t name = word(index);
        const uintptr_t target = word(index + 1);
        // Programs read a link into the buffer that holds its name, which then lacks its text and its NUL.
        const bool starts_in_target = !outcome.failed() && name - target < static_cast<uint64_t>(outcome.result);
        PathAt at = path_if((is_no_link || may_read_path(thread, outcome)) && !starts_in_target, index, directory);
        if (at.path && !outcome.failed() && target - name < PATH_MAX) {
            size_t length = 0;
            while (length < target - name && at.path[length] != '\0')
                ++length;
            at.path = length < target - name ? at.path : nullptr;
        }
        named(IoOperation::readlink, at);
    }

    void map() const {
        if (!outcome.failed() && (word(3) & MAP_ANONYMOUS) == 0 && !uring::record_ring_mapping(thread, call))
            record_mapping_change(thread, call);
    }

    // Visits io_submit's control blocks from `first` on, up to the first that cannot be read.
    template <class Visit>
    void for_each_submitted(int64_t first, Visit visit) const {
        constexpr int64_t most_in_flight = 1 << 20;
        for (int64_t index = first; index < std::min(offset(1), most_in_flight); ++index) {
            const auto* address = static_cast<const uintptr_t*>(
                memory.view_unchecked(word(2) + index * sizeof(uintptr_t), sizeof(uintptr_t)));
            const auto* block =
                address ? static_cast<const iocb*>(memory.view_unchecked(*address, sizeof(iocb))) : nullptr;
            if (!block)
                return;
            visit(RequestKey{*address, block->aio_data}, *block);
        }
    }

    void begin_submit() const {
        thread.process->sees_libaio = true;
        for_each_submitted(0, [&](RequestKey key, const iocb& block) {
            const int operation = block.aio_lio_opcode;
            const bool vectored = operation == IOCB_CMD_PREADV || operation == IOCB_CMD_PWRITEV;
            Request request{
                {.direction = operation == IOCB_CMD_PREAD || operation == IOCB_CMD_PREADV ? reading : writing,
                 .fd = static_cast<int>(block.aio_fildes),
                 .offset = block.aio_offset,
                 .outcome = outcome,
                 .route = Route::unaccounted},
                std::nullopt};
            if (operation == IOCB_CMD_FSYNC || operation == IOCB_CMD_FDSYNC) {
                request.sync = operation == IOCB_CMD_FSYNC ? Sync::fsync : Sync::fdatasync;
            } else if (operation == IOCB_CMD_PREAD || operation == IOCB_CMD_PWRITE) {
                request.transfer.buffer = block.aio_buf;
                request.transfer.requested = block.aio_nbytes;
            } else if (!vectored || block.aio_nbytes > IOV_MAX) {
                return;
            } else if (const void* elements = memory.view_unchecked(block.aio_buf, block.aio_nbytes * sizeof(iovec))) {
                describe_vector(request.transfer, {static_cast<const iovec*>(elements), block.aio_nbytes});
            }
            begin_request(thread, key, request);
        });
    }

    void end_submit() const {
        for_each_submitted(std::max<int64_t>(outcome.result, 0),
                           [&](RequestKey key, const iocb&) { withdraw_request(thread, key); });
    }

    void collect_events() const {
        for (const io_event& event : array<io_event>(word(3), outcome.result))
            complete_request(thread, {event.obj, event.data}, event.res,
                             event.res < 0 ? static_cast<int>(-event.res) : 0, outcome.time.end);
    }

    void record() const {
        switch (call.number) {
#define IOGAUGE_SYSTEM_CALL(number, formula)                                                                           \
    case number:                                                                                                       \
        formula;                                                                                                       \
        break;
#include "generated_system_calls.inc"
#undef IOGAUGE_SYSTEM_CALL
        default:
            break;
        }
    }
};

constexpr long measured[] = {
#define IOGAUGE_SYSTEM_CALL(number, formula) number,
#include "generated_system_calls.inc"
#undef IOGAUGE_SYSTEM_CALL
};

constexpr auto is_measured = [] {
    std::array<bool, 1024> table{};
    for (const long number : measured)
        table[number] = true;
    return table;
}();

} // namespace

std::span<const long> measured_system_calls() {
    return measured;
}

bool is_measured_system_call(long number) {
    return static_cast<size_t>(number) < is_measured.size() && is_measured[number];
}

void begin_system_call(Thread& thread, SystemCall& call, Memory& memory) {
    if (call.number == SYS_close)
        call.closing = thread.process->open_files.note_closing(static_cast<int>(call.arguments[0]));
    else if (call.number == SYS_io_submit)
        Decoder{thread, call, memory}.begin_submit();
    else if (call.number == SYS_io_uring_enter)
        uring::begin_enter(thread, memory, call);
    else if (call.number == SYS_mmap || call.number == SYS_munmap || call.number == SYS_mremap ||
             call.number == SYS_madvise)
        begin_mapping_change(thread, call);
    if (call.number == SYS_munmap || (call.number == SYS_mmap && (call.arguments[3] & MAP_FIXED) != 0))
        uring::note_ring_unmapping(thread, memory, call.arguments[0], call.arguments[1]);
}

bool needs_result(const SystemCall& call) {
    if (call.cuts_at_start || call.cuts_at_end)
        return true;
    if (call.number == SYS_mremap || call.number == SYS_madvise)
        return call.closing.file != nullptr;
    return call.number != SYS_munmap && (call.number != SYS_mmap || (call.arguments[3] & MAP_ANONYMOUS) == 0);
}

void record_system_call(Thread& thread, const SystemCall& call, Memory& memory) {
    if (IOGAUGE_UNLIKELY(call.cuts_at_start) || IOGAUGE_UNLIKELY(call.cuts_at_end))
        record_cut(thread, call);
    Decoder{thread, call, memory}.record();
}

void count_before_end(Thread& thread, Memory& memory) {
    uring::finish_rings(thread, memory);
    examine_mappings(thread);
}

} // namespace iogauge::runtime
