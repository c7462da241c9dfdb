#include "library/runtime/streams.hpp"

#include "core/base/kernel.hpp"
#include "library/runtime/file_totals.hpp"
#include "library/runtime/history.hpp"

// Weak, because musl lacks them.
extern "C" __attribute__((weak)) FILE _IO_2_1_stdin_, _IO_2_1_stdout_, _IO_2_1_stderr_;

namespace iogauge::runtime {
namespace {

constinit Stream* all_streams = nullptr;

// Not `stdout` and its kin, which a program may point elsewhere.
bool is_standard(const FILE* file) {
    return file == &_IO_2_1_stdin_ || file == &_IO_2_1_stdout_ || file == &_IO_2_1_stderr_;
}

uint64_t unread_bytes(const FILE& file) {
    const ptrdiff_t behind_backup = file._flags & stream_in_backup ? file._IO_save_end - file._IO_save_base : 0;
    return std::max<ptrdiff_t>(file._IO_read_end - file._IO_read_ptr + behind_backup, 0);
}

uint64_t unwritten_bytes(const FILE& file) {
    // A wide stream holds characters elsewhere, and uses this buffer only while it flushes.
    return file._mode > 0 ? 0 : std::max<ptrdiff_t>(file._IO_write_ptr - file._IO_write_base, 0);
}

// Negative when more was counted than has passed: after ungetc, or a failed flush.
IOGAUGE_INLINE int64_t balance(const Stream& stream, Direction direction) {
    const uint64_t in_buffer = direction == reading ? -unread_bytes(*stream.file) : unwritten_bytes(*stream.file);
    return static_cast<int64_t>(stream.kernel_bytes[direction] + in_buffer - stream.counted_by_user[direction] -
                                load(stream.counted_otherwise[direction]));
}

void write_off_balance(Stream& stream, Direction direction) {
    fetch_add(stream.counted_otherwise[direction], balance(stream, direction));
}

bool is_papis(const Stream& stream) {
    return stream.opener && stream.opener->role != recording::Role::program;
}

// The kernel's position is that of the end of what the buffer has read ahead.
void note_stream_offset(Thread& thread, const Stream& stream, StreamCounters& counters, Direction direction,
                        uint64_t cut_off = 0) {
    const FILE& file = *stream.file;
    const Description* description = thread.process->open_files.examined(file._fileno, 0);
    if (!description || !monitor.stdio_hooked)
        return;
    StreamTransfers& transfers = counters.transfers[direction];
    if (!description->has_position())
        reach(transfers.max_byte, static_cast<int64_t>(transfers.bytes));
    else if (direction == reading)
        reach(transfers.max_byte, load(description->position) - static_cast<int64_t>(unread_bytes(file) + cut_off));
    else if (!description->appends)
        reach(transfers.max_byte, load(description->position) + (file._IO_write_ptr - file._IO_read_end));
}

StreamCounters* add_callless_bytes(Thread& thread, Stream& stream, Direction direction, uint64_t bytes) {
    StreamCounters* counters = thread.files.stream(thread.process->open_files.file_of(stream.file->_fileno));
    add_stream_bytes(thread, {&stream, counters}, direction, bytes);
    bump(thread.totals->stream[direction].callless_bytes, bytes);
    if (Totals* of_file = descriptor_totals(thread, stream.file->_fileno))
        bump(of_file->stream[direction].callless_bytes, bytes);
    return counters;
}

void settle(Thread& thread, Stream& stream, Direction direction) {
    const uint64_t bytes = uncounted_bytes(stream, direction);
    const uint64_t unwritten = direction == writing && !stream.shared ? unwritten_bytes(*stream.file) : 0;
    if (bytes == 0 && (unwritten == 0 || !thread.process->tells_files_apart()))
        return;
    StreamCounters* counters = add_callless_bytes(thread, stream, direction, bytes);
    if (counters && (direction == reading || unwritten != 0))
        note_stream_offset(thread, stream, *counters, direction);
}

void restart(Stream& stream, FILE* file) {
    fetch_add(stream.uses, 1);
    stream.ready = {};
    stream.counted_by_user = stream.counted_otherwise = stream.kernel_bytes = {};
    stream.pushed_back = 0;
    stream.user = stream.opener = nullptr;
    stream.shared = stream.in_read_mode = stream.had_buffer = false;
    stream.in_libc = is_standard(file);
    store(stream.file, file);
    store(stream.closing, false);
}

IOGAUGE_INLINE bool has_moved(Stream& stream) {
    // The write pointer matters too, since the highest offset lags until the stream is settled.
    const char* written_to = stream.file->_IO_write_ptr;
    return std::exchange(stream.settled_at, written_to) != written_to || balance(stream, writing) != 0 ||
           (stream.in_read_mode && balance(stream, reading) != 0);
}

template <class Wanted>
void settle_streams(Thread& thread, Wanted wanted) {
    const bool is_alone = *monitor.shortcuts.is_alone != 0;
    for (Stream* stream = load(all_streams); stream; stream = stream->next) {
        if (!load(stream->file) || !wanted(*stream))
            continue;
        const bool may_be_freed = !is_alone && !stream->in_libc;
        if (may_be_freed)
            fetch_add(stream->readers, 1);
        if (!load(stream->closing) && load(stream->file) && has_moved(*stream))
            settle_stream(thread, *stream);
        if (may_be_freed)
            fetch_add(stream->readers, -1);
    }
}

} // namespace

uint64_t uncounted_bytes(Stream& stream, Direction direction) {
    if (!monitor.stdio_hooked || (direction == reading && !stream.in_read_mode))
        return 0;
    const int64_t bytes = balance(stream, direction);
    if (direction == reading && stream.pushed_back != 0)
        stream.pushed_back = std::min<uint64_t>(stream.pushed_back, std::max<int64_t>(-bytes, 0));
    return std::max<int64_t>(bytes, 0);
}

void settle_stream(Thread& thread, Stream& stream) {
    if (is_papis(stream))
        return;
    settle(thread, stream, writing);
    // What libc reads for itself, such as /etc/localtime, is no call of the program's.
    if (stream.user || stream.opener || stream.file == stdin)
        settle(thread, stream, reading);
}

void resume_reading(Stream& stream) {
    write_off_balance(stream, reading);
    stream.pushed_back = 0;
    stream.in_read_mode = true;
    stream.ready[writing] = nullptr;
}

// From glibc 2.42, fflush(NULL) does that to every input stream, and no wrapper is told which streams those are.
void note_relative_seek(Thread& thread, FILE* file, int64_t distance) {
    Stream* stream = known_stream(*thread.process, file, descriptor_of(file));
    if (stream && stream->in_read_mode && distance < 0 && distance == file->_IO_read_ptr - file->_IO_read_end)
        fetch_add(stream->counted_otherwise[reading], static_cast<uint64_t>(-distance));
}

void settle_own_streams(Thread& thread) {
    settle_streams(thread, [&](const Stream& stream) {
        if (stream.user)
            return stream.user == &thread && !stream.shared;
        return stream.opener == &thread && (stream.had_buffer || stream.kernel_bytes[writing] != 0);
    });
}

void settle_all_streams(Thread& thread) {
    settle_streams(thread, [](const Stream&) { return true; });
}

Stream* known_stream(Process& process, const FILE* file, int fd) {
    const DescriptorEntry* descriptor = process.descriptors.entry(fd);
    for (Stream* stream = descriptor ? load(descriptor->streams) : nullptr; stream; stream = stream->next_on_descriptor)
        if (load(stream->file) == file)
            return stream;
    return nullptr;
}

Stream* stream_of(Thread& thread, FILE* file) {
    Process& process = *thread.process;
    const int fd = descriptor_of(file);
    if (fd < 0)
        return nullptr;
    if (Stream* known = known_stream(process, file, fd))
        return known;
    Stream* stream = known_stream(process, nullptr, fd);
    if (!stream || !replace_if(stream->file, nullptr, file)) {
        DescriptorEntry* descriptor = process.descriptors.make_entry(fd);
        if (!descriptor || !(stream = process.descriptors.arena().make<Stream>())) {
            fetch_add(process.store.header().uncounted_calls, 1);
            return nullptr;
        }
        // Two threads may meet a stream for the first time at once. Only one entry may come of it.
        restart(*stream, file);
        do {
            stream->next_on_descriptor = load(descriptor->streams);
            if (Stream* known = known_stream(process, file, fd))
                return known;
        } while (!replace_if(descriptor->streams, stream->next_on_descriptor, stream));
        push_front(all_streams, stream, &Stream::next);
        return stream;
    }
    restart(*stream, file);
    return stream;
}

void adopt_stream(Thread& thread, FILE* file) {
    if (Stream* stream = stream_of(thread, file)) {
        stream->opener = &thread;
        stream->had_buffer = file->_IO_buf_base != nullptr;
        write_off_balance(*stream, writing);
        resume_reading(*stream);
    }
}

Stream* stream_opened(Thread& thread, FILE* file) {
    Stream* stream = stream_of(thread, file);
    if (stream) {
        restart(*stream, file);
        stream->opener = &thread;
    }
    return stream;
}

void stream_closing(Thread& thread, Stream& stream) {
    if (exchange(stream.closing, true))
        return;
    settle_stream(thread, stream);
    kernel::await_briefly([&] { return load(stream.readers) == 0; });
}

StreamCall prepare_stream(Thread& thread, FILE* file, Direction direction) {
    Stream* stream = stream_of(thread, file);
    if (!stream)
        return {};
    if (thread.role == recording::Role::program && load(stream->user) != &thread && !stream->shared &&
        !replace_if(stream->user, nullptr, &thread))
        stream->shared = true;
    if (direction == reading && !stream->in_read_mode) {
        resume_reading(*stream);
    } else if (direction == writing && stream->in_read_mode) {
        if (!is_papis(*stream))
            settle(thread, *stream, reading);
        stream->in_read_mode = false;
        stream->ready[reading] = nullptr;
    }

    Process& process = *thread.process;
    StreamCounters* counters = thread.files.stream(process.open_files.file_of(file->_fileno));
    if (stream->user == &thread) {
        stream->ready = {};
        stream->counters = counters;
        stream->descriptor_changes = process.descriptors.entry(file->_fileno)->changes;
        stream->ready[direction] = &thread;
    }
    return {stream, counters};
}

void record_stream_call(Thread& thread, StreamCall call, Direction direction, StreamResult result, uint64_t cut_off) {
    Stream& stream = *call.stream;
    Flow& flow = thread.totals->stream[direction];
    bump(flow.calls);
    if (cut_off != 0)
        fetch_add(stream.counted_otherwise[direction], cut_off);
    if (result.status != StreamResult::Status::moved) {
        const auto counter = result.status == StreamResult::Status::failed ? &Flow::errors : &Flow::ends_of_file;
        bump(flow.*counter);
        if (Totals* of_file = descriptor_totals(thread, stream.file->_fileno)) {
            bump(of_file->stream[direction].calls);
            bump(of_file->stream[direction].*counter);
        }
        return;
    }
    uint64_t fresh = result.bytes;
    if (direction == reading && stream.pushed_back != 0) {
        const uint64_t again = std::min(fresh, stream.pushed_back);
        stream.pushed_back -= again;
        fresh -= again;
    }
    const auto count_shortfall = [&](Flow& into) {
        bump(into.shorts, result.bytes < result.requested);
        bump(into.unfilled, result.requested - fresh);
    };
    count_shortfall(flow);
    if (Totals* of_file = fresh != result.requested ? descriptor_totals(thread, stream.file->_fileno) : nullptr)
        count_shortfall(of_file->stream[direction]);
    add_stream_bytes(thread, call, direction, fresh);
    if (!call.counters)
        return;
    bump(call.counters->transfers[direction].calls);
    if (direction == reading && result.bytes != 0)
        note_stream_offset(thread, stream, *call.counters, reading, cut_off);
}

void record_buffer_transfer(Thread& calling_thread, FILE* file, const Transfer& call) {
    Process& process = *calling_thread.process;
    Stream* stream = stream_of(calling_thread, file);
    Thread* library_counters =
        stream && is_papis(*stream) ? process.threads.library_counters_of(calling_thread) : nullptr;
    Thread& thread = library_counters ? *library_counters : calling_thread;
    Thread& charged = calling_thread.owner ? thread.charged_thread(process.open_files.file_of(call.fd)) : thread;
    count(charged.totals->buffer[call.direction], call);
    if (&charged != &thread)
        bump(charged.totals->time_inside_mpi, call.outcome.time.length());
    if (Totals* of_file = call.outcome.result <= 0 ? descriptor_totals(thread, call.fd) : nullptr)
        count_irregular(of_file->buffer[call.direction], call);
    const int64_t bytes = std::max<int64_t>(call.outcome.result, 0);
    Description* description = process.tells_files_apart() ? process.open_files.examined(call.fd, bytes) : nullptr;
    const FileOnDevice place = file_on_device(description);
    charged.devices.count(place.device, call.direction, call.outcome.result, call.outcome.time);
    const auto remember_at = [&](const File* where, int64_t offset) {
        remember(thread, {operation_of(call.direction), IoLayer::stdio, where, offset, call.outcome});
    };
    if (call.outcome.failed()) {
        thread.files.count_call(place.file, operation_of(call.direction), call.outcome);
        return remember_at(nullptr, at_position);
    }
    if (stream) {
        if (call.direction == reading && !stream->in_read_mode)
            resume_reading(*stream);
        bump(stream->kernel_bytes[call.direction], bytes);
    }
    // A wide stream's bytes exist only from here on, and no call follows its last flush.
    if (stream && call.direction == writing && file->_mode > 0 && !library_counters)
        add_callless_bytes(thread, *stream, writing, uncounted_bytes(*stream, writing));
    if (!description)
        return remember_at(nullptr, at_position);
    const bool positioned = description->has_position();
    const int64_t offset = positioned ? process.open_files.place(calling_thread, *description, call) : at_position;
    remember_at(description->file, offset);
    if (StreamCounters* counters = thread.files.stream(description->file)) {
        StreamTransfers& transfers = counters->transfers[call.direction];
        bump(transfers.kernel_calls);
        bump(transfers.kernel_bytes, bytes);
        bump(transfers.time, call.outcome.time.length());
        extend(transfers.span, call.outcome.time);
        if (call.direction == writing && bytes != 0)
            reach(transfers.max_byte, positioned ? offset + bytes : static_cast<int64_t>(transfers.kernel_bytes));
        if (FileUse* use = call.direction == reading && positioned ? thread.files.use_of(description->file) : nullptr)
            thread.files.note_bytes_read(*use, offset, bytes);
    }
}

void forget_stream_counters(const Thread& thread) {
    for (Stream* stream = load(all_streams); stream; stream = stream->next)
        if (stream->user == &thread)
            stream->ready = {};
}

void forget_stream_users() {
    for (Stream* stream = all_streams; stream; stream = stream->next) {
        stream->ready = {};
        stream->user = nullptr;
        stream->shared = false;
        stream->readers = 0;
    }
}

} // namespace iogauge::runtime
