#include "library/intercept/stdio_hooks.hpp"

#include "library/intercept/call.hpp"
#include "library/runtime/operations.hpp"
#include "library/runtime/streams.hpp"

#include <optional>

namespace iogauge::intercept {
namespace {

// Entries 14 to 17 of a glibc stdio jump table.
struct KernelFunctions {
    ssize_t (*read)(FILE*, void*, ssize_t);
    ssize_t (*write)(FILE*, const void*, ssize_t);
    off_t (*seek)(FILE*, off_t, int);
    int (*close)(FILE*);
};
constexpr size_t first_kernel_function = 14;

struct Stdio {
    KernelFunctions functions;
    void** file_table;
    AddressRange tables; // holds every table
    int protection;
    int (*overflow)(FILE*, int);
};

// A stream and its table, as glibc lays them out.
struct TestStream {
    FILE file;
    void** table;
};

constinit KernelFunctions original{};
constinit TestStream test_stream{};
constinit bool test_stream_arrived = false;

// dprintf makes a temporary stream in some versions of glibc and not in others, so its wrapper counts it.
Thread* enter_for(const FILE* file) {
    return (file->_flags & runtime::stream_temporary) != 0 ? nullptr : enter(nullptr);
}

// The stream is locked here, so PAPI's handlers wait until the program's call returns.
void finish_hook(Thread& thread) {
    if (!thread.record)
        thread.finish_call(nullptr);
}

template <class Real>
ssize_t buffer_transfer(FILE* file, Direction direction, ssize_t size, Real real) {
    Thread* thread = enter_for(file);
    if (!thread)
        return real();
    const Ticks start = start_clock();
    const ssize_t result = real();
    // The write function reports a failure by writing less.
    const bool failed = result < 0 || (direction == writing && result == 0 && size != 0);
    runtime::record_buffer_transfer(*thread, file,
                                    {.direction = direction,
                                     .fd = file->_fileno,
                                     .requested = static_cast<uint64_t>(size),
                                     .outcome = outcome_since(start, failed ? -1 : result)});
    finish_hook(*thread);
    return result;
}

ssize_t read_hook(FILE* file, void* buffer, ssize_t size) {
    return buffer_transfer(file, reading, size, [&] { return original.read(file, buffer, size); });
}

ssize_t write_hook(FILE* file, const void* buffer, ssize_t size) {
    if (file == &test_stream.file) [[unlikely]] {
        test_stream_arrived = true;
        return size;
    }
    return buffer_transfer(file, writing, size, [&] { return original.write(file, buffer, size); });
}

off_t seek_hook(FILE* file, off_t offset, int whence) {
    Thread* thread = enter_for(file);
    // fopen seeks before its wrapper has registered the descriptor. Such a seek is not worth the cost of looking the
    // descriptor up.
    if (!thread || !thread->process->descriptors.find(file->_fileno))
        return original.seek(file, offset, whence);
    const Ticks start = start_clock();
    const off_t result = original.seek(file, offset, whence);
    const Interval time = outcome_since(start, result).time;
    if (result >= 0 && whence == SEEK_CUR)
        runtime::note_relative_seek(*thread, file, offset);
    count_operation_time(*thread, IoOperation::seek, subject_if_known(*thread, file->_fileno), time);
    if (runtime::Description* description = result < 0 ? nullptr : thread->process->open_files.named(file->_fileno)) {
        description->move_to(result);
        if (StreamCounters* counters = thread->files.stream(description->file))
            bump(counters->meta_time, time.length());
    }
    return result;
}

// Also sees the streams that libc opens and closes for itself.
int close_hook(FILE* file) {
    if (Thread* thread = enter_for(file)) {
        runtime::Stream* stream = runtime::known_stream(*thread->process, file, file->_fileno);
        if (stream)
            runtime::stream_closing(*thread, *stream);
        thread->process->open_files.note_closing(file->_fileno);
        if (stream)
            store(stream->file, nullptr);
    }
    return original.close(file);
}

constexpr KernelFunctions hooks{read_hook, write_hook, seek_hook, close_hook};

template <class T>
void look_up(T& pointer, const LoadedObject& libc, const char* name) {
    pointer = reinterpret_cast<T>(libc.address_of(name));
}

std::optional<Stdio> find_stdio() {
    Stdio stdio{};
    for_each_loaded_object([&](const LoadedObject& object) {
        if (stdio.file_table || !object.is_libc())
            return;
        look_up(stdio.file_table, object, "_IO_file_jumps");
        look_up(stdio.functions.read, object, "_IO_file_read");
        look_up(stdio.functions.write, object, "_IO_file_write");
        look_up(stdio.functions.seek, object, "_IO_file_seek");
        look_up(stdio.functions.close, object, "_IO_file_close");
        look_up(stdio.overflow, object, "_IO_file_overflow");
        stdio.tables = object.segment_part_holding(stdio.file_table);
        stdio.protection = object.protection_at(stdio.file_table);
    });
    if (!stdio.file_table || !stdio.overflow || stdio.tables.size == 0)
        return std::nullopt;
    const auto& entries = *reinterpret_cast<const KernelFunctions*>(stdio.file_table + first_kernel_function);
    const KernelFunctions& expected = stdio.functions;
    if (entries.read != expected.read || entries.write != expected.write || entries.seek != expected.seek ||
        entries.close != expected.close)
        return std::nullopt;
    return stdio;
}

// glibc exports only two of its seven jump tables, so they are found by their contents. Three have their own close
// function, which is left alone.
void replace_functions(AddressRange range, const KernelFunctions& from, const KernelFunctions& to) {
    const uintptr_t last = range.start + range.size - sizeof(KernelFunctions);
    for (uintptr_t address = range.start / alignof(KernelFunctions) * alignof(KernelFunctions); address <= last;
         address += alignof(KernelFunctions)) {
        auto& entries = *reinterpret_cast<KernelFunctions*>(address);
        if (entries.read != from.read || entries.write != from.write || entries.seek != from.seek)
            continue;
        store(entries.read, to.read);
        store(entries.write, to.write);
        store(entries.seek, to.seek);
        replace_if(entries.close, from.close, to.close);
    }
}

bool test_stream_reaches_hook(const Stdio& stdio) {
    using namespace runtime;
    test_stream.file._flags = static_cast<int>(stream_magic | stream_unbuffered | stream_no_reads |
                                               stream_has_descriptor | stream_user_locks);
    test_stream.file._fileno = -1;
    test_stream.file._mode = -1;
    test_stream.table = stdio.file_table;
    stdio.overflow(&test_stream.file, 'x');
    return test_stream_arrived;
}

} // namespace

bool stdio_tables_found() {
    return find_stdio().has_value();
}

bool install_stdio_hooks() {
    const auto stdio = find_stdio();
    if (!stdio)
        return false;
    const int protection = stdio->protection;
    if (!protect(stdio->tables, protection | PROT_WRITE))
        return false;
    original = stdio->functions;
    replace_functions(stdio->tables, original, hooks);
    const int saved_errno = errno;
    const bool works = test_stream_reaches_hook(*stdio);
    errno = saved_errno;
    if (!works)
        replace_functions(stdio->tables, hooks, original);
    protect(stdio->tables, protection);
    return works;
}

void adopt_open_streams(Thread& thread) {
    auto* lock = reinterpret_cast<void (*)()>(find_symbol("_IO_list_lock"));
    auto* unlock = reinterpret_cast<void (*)()>(find_symbol("_IO_list_unlock"));
    auto* first = reinterpret_cast<FILE* (*)()>(find_symbol("_IO_iter_begin"));
    if (!lock || !unlock || !first)
        return;
    lock();
    for (FILE* file = first(); file; file = file->_chain)
        runtime::adopt_stream(thread, file);
    unlock();
}

} // namespace iogauge::intercept
