// The functions that events/entry_points.tsv uses for stream calls.
#pragma once

#include "library/intercept/call.hpp"
#include "library/runtime/streams.hpp"

#include <cstring>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

using runtime::Stream;
using runtime::StreamCall;
using runtime::StreamResult;

// A stream call that has returned.
struct Returned {
    int64_t value; // -1 for EOF, WEOF and a null pointer
    Stream& stream;
    Direction direction;

    [[nodiscard]] StreamResult nothing() const {
        const bool at_end = direction == reading && (stream.file->_flags & runtime::stream_at_end) != 0;
        return {at_end ? StreamResult::Status::end_of_file : StreamResult::Status::failed};
    }
    [[nodiscard]] IOGAUGE_INLINE static StreamResult moved(uint64_t bytes) {
        return {StreamResult::Status::moved, bytes, bytes};
    }
};

// Ways to tell how many bytes a call moved.
inline constexpr auto as_returned = [](const Returned& call) {
    return call.value < 0 ? call.nothing() : Returned::moved(call.value);
};
inline constexpr auto line = [](const Returned& call) {
    return call.value < 0 ? call.nothing() : Returned::moved(std::strlen(reinterpret_cast<const char*>(call.value)));
};
inline constexpr auto whatever_passed = [](const Returned& call) {
    return call.value < 0 ? call.nothing() : Returned::moved(runtime::uncounted_bytes(call.stream, call.direction));
};
inline constexpr auto binary_word = [](const Returned& call) {
    const bool ended = call.value == EOF && (feof_unlocked(call.stream.file) || ferror_unlocked(call.stream.file));
    return ended ? call.nothing() : Returned::moved(sizeof(int));
};
IOGAUGE_INLINE auto fixed(size_t size) {
    return [=](const Returned& call) { return call.value < 0 ? call.nothing() : Returned::moved(size); };
}
IOGAUGE_INLINE auto length_of(const char* text, size_t added) {
    return [=](const Returned& call) {
        return call.value < 0 ? call.nothing() : Returned::moved(std::strlen(text) + added);
    };
}
IOGAUGE_INLINE auto items(size_t size, size_t count) {
    return [=](const Returned& call) {
        return call.value == 0 ? call.nothing()
                               : StreamResult{StreamResult::Status::moved, call.value * size, count * size};
    };
}

// For a stream that is not counted, such as one in memory, and for fflush(NULL).
template <class Real>
IOGAUGE_INLINE auto passes_on(const Call<Real>& call, Thread* thread) {
    const auto result = call.make();
    if (thread)
        thread->finish_call(call.caller);
    return result.get();
}

template <class Real, class Size>
IOGAUGE_INLINE auto puts_data(const Call<Real>& call, FILE* file, Size size) {
    Thread* thread = enter(call.caller);
    if (!thread) [[unlikely]]
        return call();
    if (Stream* stream = runtime::ready_stream(*thread, file, writing)) [[likely]] {
        const auto result = call.make();
        const StreamResult moved = size(Returned{result.number(), *stream, writing});
        if (moved.status == StreamResult::Status::moved && moved.bytes == moved.requested) [[likely]]
            runtime::record_whole_write(*thread, *stream, moved.bytes);
        else
            runtime::record_stream_call(*thread, {stream, stream->counters}, writing, moved);
        thread->finish_call(call.caller);
        return result.get();
    }
    const StreamCall counted = runtime::prepare_stream(*thread, file, writing);
    const auto result = call.make();
    if (counted.stream)
        runtime::record_stream_call(*thread, counted, writing,
                                    size(Returned{result.number(), *counted.stream, writing}));
    thread->finish_call(call.caller);
    return result.get();
}

// If the data fits in the stream's buffer, this copies it there directly, as putc_unlocked does. That is cheaper than
// calling libc's fwrite.
template <class Real>
IOGAUGE_INLINE size_t puts_items(const Call<Real>& call, FILE* file, const void* data, size_t size, size_t count) {
    Thread* thread = runtime::thread_if_ready(call.caller);
    Stream* stream = thread && *monitor.shortcuts.is_alone ? runtime::ready_stream(*thread, file, writing) : nullptr;
    size_t bytes = 0;
    if (!stream || __builtin_mul_overflow(size, count, &bytes) || bytes == 0 || file->_mode >= 0 ||
        (file->_flags & (runtime::stream_unbuffered | runtime::stream_line_buffered)) != 0 ||
        file->_IO_write_end <= file->_IO_write_ptr ||
        bytes > static_cast<size_t>(file->_IO_write_end - file->_IO_write_ptr))
        return puts_data(call, file, items(size, count));
    file->_IO_write_ptr = static_cast<char*>(mempcpy(file->_IO_write_ptr, data, bytes));
    runtime::record_whole_write(*thread, *stream, bytes);
    thread->finish_call(call.caller);
    return count;
}

// fread consumes the bytes of a last, incomplete item but does not return them; `item_size` allows for that.
template <class Real, class Size>
IOGAUGE_INLINE auto gets_data(const Call<Real>& call, FILE* file, Size size, size_t item_size = 1) {
    Thread* thread = enter(call.caller);
    const StreamCall counted = thread ? runtime::begin_stream_call(*thread, file, reading) : StreamCall{};
    if (!counted.stream) [[unlikely]]
        return passes_on(call, thread);
    Stream& stream = *counted.stream;
    const uint64_t before = item_size > 1 ? runtime::uncounted_bytes(stream, reading) : 0;
    const auto result = call.make();
    const StreamResult moved = size(Returned{result.number(), stream, reading});
    uint64_t cut_off = 0;
    if (item_size > 1 && (moved.bytes == 0 || moved.bytes < moved.requested))
        cut_off = runtime::uncounted_bytes(stream, reading) - before - moved.bytes;
    runtime::record_stream_call(*thread, counted, reading, moved, cut_off < item_size ? cut_off : 0);
    thread->finish_call(call.caller);
    return result.get();
}

template <class Real>
IOGAUGE_INLINE size_t gets_items(const Call<Real>& call, FILE* file, size_t size, size_t count) {
    return gets_data(call, file, items(size, count), size);
}

template <class Real>
int pushes_back(const Call<Real>& call, FILE* file) {
    Thread* thread = enter(call.caller);
    Stream* stream = thread ? runtime::begin_stream_call(*thread, file, reading).stream : nullptr;
    // A byte that an inlined getc_unlocked consumed has not been counted yet. It will be counted when it is read again.
    const bool counted = stream && runtime::uncounted_bytes(*stream, reading) == 0;
    const int result = call();
    if (counted && result != EOF)
        ++stream->pushed_back;
    if (thread)
        thread->finish_call(call.caller);
    return result;
}

// The inlined getc_unlocked and putc_unlocked call libc when they reach the end of the buffer. No other thread uses the
// stream meanwhile.
template <class Real>
int serves_inline_code(const Call<Real>& call, FILE* file, Direction direction) {
    Thread* thread = enter(call.caller);
    Stream* stream = thread ? runtime::begin_stream_call(*thread, file, direction).stream : nullptr;
    const int result = call();
    if (stream)
        runtime::settle_stream(*thread, *stream);
    if (thread)
        thread->finish_call(call.caller);
    return result;
}

void record_flush(Thread& thread, FILE* file, bool failed);
void record_stream_seek(Thread& thread, FILE* file, bool failed, int64_t offset);

// For calls that may throw away what the buffer has read ahead.
template <class Real, class Record, class... Arguments>
auto repositions(const Call<Real>& call, FILE* file, Record record, Arguments... arguments) {
    Thread* thread = enter(call.caller);
    Stream* stream = thread ? runtime::stream_of(*thread, file) : nullptr;
    if (!stream)
        return passes_on(call, thread);
    if (!stream->shared && (!stream->user || stream->user == thread))
        runtime::settle_stream(*thread, *stream);
    const auto result = call.make();
    if (stream->in_read_mode)
        runtime::resume_reading(*stream);
    record(*thread, file, result.number() < 0, arguments...);
    thread->finish_call(call.caller);
    return result.get();
}

// A null path stands for a file whose name only the kernel knows.
void record_stream_open(Thread& thread, const Outcome& outcome, const char* path);
void record_fdopen(Thread& thread, const Outcome& outcome);

template <class Real>
FILE* opens_stream(const Call<Real>& call, const char* path) {
    return measured(call, record_stream_open, path);
}

// Saves what is needed before fclose or freopen, after which the FILE and its descriptor may be reused.
class StreamClosing {
public:
    StreamClosing(Thread& thread, FILE* file);
    // Returns the call's outcome, without the time of the last flush, which counts as a write.
    Outcome finish(int64_t result);
    void record_close(const Outcome& outcome);

private:
    Thread& thread_;
    int fd_;
    Stream* stream_;
    FILE* closed_ = nullptr;
    runtime::FileOnDevice file_;
    uint32_t stream_uses_ = 0;
    uint32_t descriptor_changes_ = 0;
    Ticks write_time_ = 0;
    Ticks start_ = 0;
};

template <class Real>
int closes_stream(const Call<Real>& call, FILE* file) {
    Thread* thread = runtime::descriptor_of(file) >= 0 ? enter(call.caller) : nullptr;
    if (!thread)
        return call();
    StreamClosing closing(*thread, file);
    const int result = call();
    closing.record_close(closing.finish(result));
    thread->finish_call(call.caller);
    return result;
}

template <class Real>
FILE* reopens_stream(const Call<Real>& call, FILE* file, const char* path) {
    Thread* thread = enter(call.caller);
    if (!thread)
        return call();
    StreamClosing closing(*thread, file);
    const auto result = call.make();
    const Outcome outcome = closing.finish(result.number());
    closing.record_close({0, 0, {outcome.time.start, outcome.time.start}});
    record_stream_open(*thread, outcome, path);
    thread->finish_call(call.caller);
    return result.get();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
