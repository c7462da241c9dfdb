// stdio streams. Two layers are counted apart: the program's calls, and the system calls that fill or flush the
// buffer. Inline code such as putc_unlocked makes no call; its bytes are the difference between the layers, less what
// the buffer holds, and are added whenever the stream is "settled".
#pragma once

#include "library/runtime/monitor.hpp"

#include <cstdio>

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

// Bits of FILE::_flags. glibc cannot change them: old binaries test them inline.
enum StreamFlag : unsigned {
    stream_magic = 0xfbad0000,
    stream_unbuffered = 0x2,
    stream_no_reads = 0x4,
    stream_at_end = 0x10,
    stream_temporary = 0x40,
    stream_in_backup = 0x100,
    stream_line_buffered = 0x200,
    stream_appends = 0x1000,
    stream_has_descriptor = 0x2000,
    stream_user_locks = 0x8000,
};

// -1 for a stream in memory. open_memstream leaves `_fileno` uninitialised.
IOGAUGE_INLINE int descriptor_of(const FILE* file) {
    return file && (file->_flags & stream_has_descriptor) != 0 ? file->_fileno : -1;
}

struct Stream {
    FILE* file = nullptr;         // null in an unused entry
    ByDirection<Thread*> ready{}; // `user`, while `counters` and `mode` hold for its next call
    uint32_t descriptor_changes = 0;
    StreamCounters* counters = nullptr;
    ByDirection<uint64_t> counted_by_user{};
    ByDirection<uint64_t> counted_otherwise{};
    ByDirection<uint64_t> kernel_bytes{};
    uint64_t pushed_back = 0; // counted already, and about to be read again
    Thread* user = nullptr;   // the first thread to transfer
    Thread* opener = nullptr;
    bool shared = false;
    bool in_read_mode = false; // the read side is followed only then: a write discards its buffer
    bool closing = false;
    bool in_libc = false;    // one of the three standard streams, which are never freed
    bool had_buffer = false; // when it was adopted, so that inline code can use it with no call at all
    const char* settled_at = nullptr;
    uint32_t uses = 0;    // of this entry, by one FILE after another
    uint32_t readers = 0; // threads that are reading `*file` without the program's leave
    Stream* next_on_descriptor = nullptr;
    Stream* next = nullptr;
};

// A stream call that is under way. `stream` is null if it is not counted.
struct StreamCall {
    Stream* stream = nullptr;
    StreamCounters* counters = nullptr;
};

struct StreamResult {
    enum class Status : uint8_t { moved, end_of_file, failed };
    Status status = Status::moved;
    uint64_t bytes = 0;
    uint64_t requested = 0;
};

StreamCall prepare_stream(Thread& thread, FILE* file, Direction direction);

// The stream, if this thread's last call on it was in the same direction and nothing has changed since.
IOGAUGE_INLINE Stream* ready_stream(const Thread& thread, const FILE* file, Direction direction) {
    const DescriptorEntry* descriptor = monitor.process.descriptors.low_entry(descriptor_of(file));
    Stream* stream = descriptor ? descriptor->streams : nullptr;
    const bool ready = stream && stream->file == file && stream->ready[direction] == &thread &&
                       stream->descriptor_changes == descriptor->changes;
    return ready ? stream : nullptr;
}

IOGAUGE_INLINE StreamCall begin_stream_call(Thread& thread, FILE* file, Direction direction) {
    if (Stream* stream = ready_stream(thread, file, direction)) [[likely]]
        return {stream, stream->counters};
    return prepare_stream(thread, file, direction);
}

IOGAUGE_INLINE void add_stream_bytes(Thread& thread, StreamCall call, Direction direction, uint64_t bytes) {
    if (call.stream->user == &thread) [[likely]]
        bump(call.stream->counted_by_user[direction], bytes);
    else
        fetch_add(call.stream->counted_otherwise[direction], bytes);
    bump(thread.totals->stream[direction].bytes, bytes);
    if (call.counters)
        bump(call.counters->transfers[direction].bytes, bytes);
}

// `cut_off` is the part of an item that fread consumed but did not return.
void record_stream_call(Thread& thread, StreamCall call, Direction direction, StreamResult result,
                        uint64_t cut_off = 0);

// For a stream that `ready_stream` gave.
IOGAUGE_INLINE void record_whole_write(Thread& thread, Stream& stream, uint64_t bytes) {
    Flow& flow = thread.totals->stream[writing];
    bump(flow.calls);
    bump(flow.bytes, bytes);
    bump(stream.counted_by_user[writing], bytes);
    if (StreamCounters* counters = stream.counters) [[likely]] {
        bump(counters->transfers[writing].calls);
        bump(counters->transfers[writing].bytes, bytes);
    }
}

// The bytes that have passed through the stream but are not counted yet: all that scanf, say, has just consumed.
uint64_t uncounted_bytes(Stream& stream, Direction direction);

// Only for a thread that has the stream to itself, by the program's own rules.
void settle_stream(Thread& thread, Stream& stream);
// After the buffer was thrown away or refilled with no reading by the program.
void resume_reading(Stream& stream);
// libc is moving the kernel's position by `distance`. It may be giving back what the buffer had read ahead.
void note_relative_seek(Thread& thread, FILE* file, int64_t distance);

// Settles what can be settled without the program's leave: the streams that only this thread has used.
void settle_own_streams(Thread& thread);
void settle_all_streams(Thread& thread);

// Null for a stream in memory, or when out of memory.
Stream* stream_of(Thread& thread, FILE* file);
Stream* known_stream(Process& process, const FILE* file, int fd);
// For a stream that was in use before the hooks were: what its buffer holds is not counted.
void adopt_stream(Thread& thread, FILE* file);
Stream* stream_opened(Thread& thread, FILE* file);
void stream_closing(Thread& thread, Stream& stream);

void record_buffer_transfer(Thread& thread, FILE* file, const Transfer& call);

// Makes the thread look up its streams' counters again.
void forget_stream_counters(const Thread& thread);
// In a forked child.
void forget_stream_users();

} // namespace iogauge::runtime
#pragma GCC visibility pop
