// The rules for MPI-IO. A file's counters get the requested size, as in Darshan, while a function's counters get the
// bytes that were actually read.
#include "library/intercept/mpi/rules.hpp"

#include <cstring>
#include <sys/stat.h>

namespace iogauge::intercept::mpi {
namespace {

using runtime::File;

struct OpenFile {
    const File* file = nullptr; // null if its opening was not counted
    uint32_t generation = 0;    // a forked child's recording numbers its files anew
    uint32_t split_reader = 0;  // the counters of the function that began the split read
    uint64_t split_size = 0;    // 0 unless one is under way
    bool is_sequential = false;
    bool has_empty_view = false;
    uint64_t unit_size = 1;      // of the view's elementary type, in which positions count
    int64_t least_file_size = 0; // as last seen
};

constinit HandleMap<OpenFile> open_files;

const File* file_of(Word handle) {
    const OpenFile* open = open_files.find(handle);
    return open && open->generation == runtime::fork_gate.generation ? open->file : nullptr;
}

// A prefix such as "ufs:" selects an MPI-IO driver and is not part of the path.
const char* without_prefix(const char* name) {
    const char* end = name;
    while ((*end >= 'a' && *end <= 'z') || (*end >= 'A' && *end <= 'Z') || (*end >= '0' && *end <= '9'))
        ++end;
    constexpr char drivers[][8] = {"ufs",  "nfs",    "xfs",    "pvfs2", "gpfs",   "panfs",
                                   "daos", "lustre", "testfs", "ime",   "quobyte"};
    const auto length = static_cast<size_t>(end - name);
    for (const char* driver : drivers)
        if (*end == ':' && std::strlen(driver) == length && strncasecmp(name, driver, length) == 0)
            return end + 1;
    return name;
}

File* claim_for_program(const char* path) {
    // Files must be told apart even if no event asks about them, because only a file's name separates the program's I/O
    // from the MPI library's.
    if (!monitor.process.store.is_spilling()) {
        monitor.tells_files_apart = true;
        monitor.process.start_telling_files_apart();
    }
    File* file = path[0] != '\0' ? monitor.process.names.file_at({.path = path}) : nullptr;
    if (file)
        file->is_the_programs = true;
    return file;
}

// PAPI events may be added when a file is already open. Such files share one name.
const File* counted_file(Word handle) {
    const File* file = file_of(handle);
    return file ? file : monitor.process.names.file_at({.path = "/(opened before counting)"});
}

// Makes the real call. If the handle's file is unknown, all I/O inside the call is counted as the program's.
bool make_on(Call& call, Word handle) {
    if (!file_of(handle))
        runtime::thread_state.thread = &call.slot.thread();
    return call.make();
}

void count_meta_time(MpiFileCounters& counters, const Call& call) {
    bump(counters.meta_time, call.time.length());
}

// Call this before the real call, which moves the file pointer. It makes only queries that cannot fail, because an MPI
// error may be fatal.
int64_t traced_offset(const Call& call, Word handle, int64_t position) {
    const OpenFile* open =
        call.history && call.history->is_traced() && file_of(handle) ? open_files.find(handle) : nullptr;
    if (!open || open->is_sequential || open->has_empty_view)
        return at_position;
    if (position == own_pointer)
        position = back_end.file_position(handle);
    return position >= 0 ? back_end.byte_offset(handle, position) : at_position;
}

// A collective read that reaches past the end of the file gives the size that was asked for in its status. So the bytes
// that exist are worked out from the view and the file's size.
class ReadLimit {
public:
    // Call this before the real call, which moves the file pointer.
    ReadLimit(Word handle, int64_t position, Direction direction, mpiio::Form form) : handle_(handle) {
        OpenFile* open =
            direction == reading && form != independent && file_of(handle) ? open_files.find(handle) : nullptr;
        if (!open || open->is_sequential || open->has_empty_view || open->unit_size == 0)
            return;
        position_ = position == own_pointer ? back_end.file_position(handle) : position;
        open_ = position_ >= 0 ? open : nullptr;
    }

    [[nodiscard]] uint64_t existing_part(uint64_t size) const {
        const auto units = static_cast<int64_t>(open_ ? size / open_->unit_size : 0);
        if (units == 0 || existing_bytes_of(units - 1) == open_->unit_size)
            return size;
        struct stat status {};
        if (!kernel::may_call(SYS_newfstatat) ||
            kernel::call(SYS_newfstatat, AT_FDCWD, open_->file->path(), &status, 0) != 0 || !S_ISREG(status.st_mode))
            return size;
        open_->least_file_size = status.st_size;
        // A view's offsets never go back, so the units that exist whole come first.
        int64_t whole = 0;
        for (int64_t most = units; whole < most;) {
            const int64_t middle = whole + (most - whole) / 2;
            if (existing_bytes_of(middle) == open_->unit_size)
                whole = middle + 1;
            else
                most = middle;
        }
        return whole == units ? size : whole * open_->unit_size + existing_bytes_of(whole);
    }

private:
    [[nodiscard]] uint64_t existing_bytes_of(int64_t unit) const {
        const int64_t offset = back_end.byte_offset(handle_, position_ + unit);
        const auto unit_size = static_cast<int64_t>(open_->unit_size);
        return offset < 0 ? unit_size : std::clamp<int64_t>(open_->least_file_size - offset, 0, unit_size);
    }

    Word handle_;
    OpenFile* open_ = nullptr;
    int64_t position_ = 0;
};

void remember(const Call& call, IoOperation operation, const File* file, int64_t offset = at_position,
              uint64_t bytes = 0) {
    if (call.history)
        call.history->access(operation, file, offset, bytes, call.error != 0);
}

// Returns the size that was asked for.
uint64_t count_access(const Call& call, Word handle, Direction direction, mpiio::Form form, Buffer buffer) {
    const uint64_t size = buffer.bytes();
    if (const File* file = counted_file(handle))
        call.slot.count_access(*file, {direction, form, size, call.time});
    if (direction == writing)
        call.moved(writing, size);
    return size;
}

// Makes the real call. Returns the most bytes that it can move, or 0 if it failed.
uint64_t make_unfinished_access(Call& call, Word handle, int64_t position, Direction direction, mpiio::Form form,
                                Buffer buffer) {
    const int64_t offset = traced_offset(call, handle, position);
    const ReadLimit limit(handle, position, direction, form);
    const uint64_t size = make_on(call, handle) ? count_access(call, handle, direction, form, buffer) : 0;
    remember(call, operation_of(direction), file_of(handle), offset, size);
    return limit.existing_part(size);
}

// After an empty read, the library may leave the status as it was.
uint64_t bytes_read(Statuses status, uint64_t requested) {
    return std::min(back_end.bytes_in(status[0]), requested);
}

} // namespace

void open_file(Call& call, Handle comm, const char* name, int mode, Handle info, const Word* opened) {
    const File* file = name ? claim_for_program(without_prefix(name)) : nullptr;
    if (name && without_prefix(name) != name) // Open MPI takes the prefix as part of the name
        claim_for_program(name);
    call.make();
    remember(call, IoOperation::open, file);
    if (call.error != 0 || !has_back_end())
        return;
    if (OpenFile* open = open_files.find_or_add(*opened, runtime::mpi_arena))
        *open = {.file = file,
                 .generation = runtime::fork_gate.generation,
                 .is_sequential = (mode & back_end.mode_sequential) != 0};
    if (!file)
        return;
    MpiFileCounters& counters = call.slot.counters_of(*file);
    bump(shape_of(comm).size == 1 ? counters.independent_opens : counters.collective_opens);
    bump(counters.hints, info != back_end.info_null);
    counters.mode = static_cast<uint64_t>(mode);
    count_meta_time(counters, call);
    extend(counters.opening, call.time);
}

void close_file(Call& call, const Word* closed) {
    const File* file = closed ? file_of(*closed) : nullptr;
    if (OpenFile* open = file ? open_files.find(*closed) : nullptr)
        *open = {};
    call.make();
    remember(call, IoOperation::close, file);
    if (call.error != 0 || !file)
        return;
    MpiFileCounters& counters = call.slot.counters_of(*file);
    count_meta_time(counters, call);
    extend(counters.closing, call.time);
}

void sync_file(Call& call, Word handle) {
    if (const File* file = make_on(call, handle) ? counted_file(handle) : nullptr) {
        MpiFileCounters& counters = call.slot.counters_of(*file);
        bump(counters.syncs);
        bump(counters.sync_time, call.time.length());
    }
    remember(call, IoOperation::sync, file_of(handle));
}

void set_view(Call& call, Word handle, Handle etype, Handle filetype, Handle info) {
    if (const File* file = make_on(call, handle) ? counted_file(handle) : nullptr) {
        MpiFileCounters& counters = call.slot.counters_of(*file);
        bump(counters.views);
        bump(counters.hints, info != back_end.info_null);
        count_meta_time(counters, call);
    }
    remember(call, IoOperation::other, file_of(handle));
    if (OpenFile* open = call.error == 0 ? open_files.find(handle) : nullptr) {
        open->has_empty_view = back_end.type_size(filetype) == 0;
        open->unit_size = back_end.type_size(etype);
    }
}

void resize_file(Call& call, Word handle) {
    call.make();
    if (OpenFile* open = open_files.find(handle))
        open->least_file_size = 0;
}

void access_file(Call& call, Word handle, int64_t position, Direction direction, mpiio::Form form, Buffer buffer,
                 Statuses status) {
    StatusBuffer own_status{};
    if (direction == reading)
        status.if_ignored_use(own_status.data());
    const int64_t offset = traced_offset(call, handle, position);
    const ReadLimit limit(handle, position, direction, form);
    uint64_t bytes = make_on(call, handle) ? count_access(call, handle, direction, form, buffer) : 0;
    if (direction == reading && call.error == 0 && status.argument != 0) {
        bytes = bytes_read(status, limit.existing_part(bytes));
        call.moved(reading, bytes);
    }
    remember(call, operation_of(direction), file_of(handle), offset, bytes);
}

void start_access(Call& call, Word handle, int64_t position, Direction direction, Buffer buffer, Handles request) {
    const uint64_t size = make_unfinished_access(call, handle, position, direction, nonblocking, buffer);
    if (direction == reading && size != 0)
        await_read(call, request, size);
    else
        renew(call, request);
}

void begin_access(Call& call, Word handle, int64_t position, Direction direction, Buffer buffer) {
    const uint64_t size = make_unfinished_access(call, handle, position, direction, split, buffer);
    if (call.error != 0)
        return;
    if (OpenFile* open = direction == reading ? open_files.find_or_add(handle, runtime::mpi_arena) : nullptr) {
        open->split_reader = call.counters_index;
        open->split_size = size;
    }
}

void end_access(Call& call, Word handle, Statuses status) {
    OpenFile* open = open_files.find(handle);
    const uint64_t requested = open ? std::exchange(open->split_size, 0) : 0;
    StatusBuffer own_status{};
    if (requested != 0)
        status.if_ignored_use(own_status.data());
    if (!make_on(call, handle) || requested == 0 || status.argument == 0)
        return;
    const uint64_t bytes = bytes_read(status, requested);
    bump(call.slot.calls_of(open->split_reader).bytes[reading], bytes);
    if (call.history)
        call.history->complete({}, status[0], bytes, call.time.end);
}

} // namespace iogauge::intercept::mpi
