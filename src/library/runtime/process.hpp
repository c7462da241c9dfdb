// All that is known about one measured process. Function replacement has one of these; the tracer has one a tracee.
#pragma once

#include "library/runtime/descriptor_table.hpp"
#include "library/runtime/inspector.hpp"
#include "library/runtime/options.hpp"
#include "library/runtime/thread.hpp"

#include <fcntl.h>

namespace iogauge::runtime {

struct PathAt {
    int directory = AT_FDCWD;
    const char* path = nullptr;
};

struct PendingRequest;
struct RequestList {
    PendingRequest* first = nullptr;
    int32_t unused = 0;
};

// All zeroes before `begin`, so that one in static memory costs no page until it is used.
class Process {
public:
    // Call once `store` is open. In a forked child, call again with the new store: descriptors keep their names.
    void begin(const Inspector& inspector, bool tells_files_apart, const Options& wanted);
    // Only for a process that nothing uses any more.
    void end();

    // Null when out of memory.
    Thread* add_thread(int tid);
    // Gives a thread its slot before its first call, for a reader that must know which one it is.
    void reserve_thread(int tid);
    Thread* library_counters_of(Thread& thread);

    // The program's slots, linked by `Thread::next`.
    [[nodiscard]] const Thread* threads() const { return load(threads_); }

    template <class T>
    T* make() {
        T* made = descriptors.arena().make<T>();
        if (!made)
            store.note(recording::could_not_grow);
        return made;
    }

    void start_telling_files_apart();
    [[nodiscard]] bool tells_files_apart() const { return tells_files_apart_; }

    // The file that a call named, after the call has succeeded.
    File* file_at(PathAt at) { return look_up(at, &FileTable::intern); }
    File* known_file_at(PathAt at) { return look_up(at, &FileTable::find); }
    File* file_of(int fd);

    // The descriptor's description with its kind and position known, or null if it is not open.
    // `just_moved` is how far the call that is being recorded has already moved the kernel's position.
    IOGAUGE_INLINE Description* examined(int fd, int64_t just_moved) {
        Description* description = descriptors.find(fd);
        if (description && description->epoch == epoch_ && description->kind != FileKind::unknown) [[likely]]
            return description;
        return examine(fd, just_moved);
    }
    // The same, but its kind and position may be unknown.
    Description* named(int fd);

    // A null path stands for a file whose name only the kernel knows.
    Description* note_opened(int fd, PathAt at, int flags);
    void note_position(Description& description, int64_t position) const;
    // Spares asking what the program has just asked.
    void note_status(int fd, const struct stat& status);
    void note_regular_file(File& file, uint64_t device);

    // Moves the position as the kernel did, and returns the offset of the transfer's first byte.
    IOGAUGE_INLINE int64_t place(const Thread& thread, Description& description, const Transfer& call) {
        const int64_t size = call.outcome.result;
        if (call.direction == writing && (call.appends || description.appends)) [[unlikely]]
            return place_append(description, call.fd, call.offset, size);
        const int64_t offset = call.offset == at_position ? description.advance(thread, size) : call.offset;
        if (call.direction == writing && is_appended_to(description) && size != 0) [[unlikely]]
            note_end_of_write(description, offset + size);
        return offset;
    }

    // Another process may have moved positions: after a fork, and after waiting for a child.
    void invalidate_positions() { fetch_add(epoch_, 1); }
    void invalidate_sizes() { fetch_add(size_epoch_, 1); }
    void invalidate_working_directory() { fetch_add(directory_epoch_, 1); }
    // For a program that uses a libc function which changes directory where no wrapper sees it.
    void never_trust_working_directory() { directory_moves_unseen_ = true; }

    [[nodiscard]] const Inspector& inspector() const { return *inspector_; }

    Options options;
    uint32_t file_totals_users = 0; // see file_totals.hpp
    recording::Store store;
    RequestList pending_requests[64];
    uint32_t request_places = 0;

private:
    struct KnownSize {
        uint64_t key;
        int64_t size;
    };
    struct Inherited {
        uint64_t inode;
        int fd;
    };

    [[nodiscard]] IOGAUGE_INLINE bool is_appended_to(const Description& description) const {
        return has_appended_ && sizes_[description.inode % std::size(sizes_)].key != 0;
    }
    Description* examine(int fd, int64_t just_moved);
    Description* discover(int fd);
    bool classify(Description& description, int fd);
    void classify(Description& description, int fd, const struct stat& status);
    File* kernel_name(int fd, FileKind kind, const struct stat& status);
    File* look_up(PathAt at, File* (FileTable::*how)(const File*, const char*));
    File* directory_of(PathAt at);
    File* working_directory();
    Description* lookalike_of(const Description& description, int fd, int64_t position);
    uint32_t file_alignment(uint64_t device, int fd, const char* path);
    int64_t place_append(Description& description, int fd, int64_t offset, int64_t size);
    void note_end_of_write(const Description& description, int64_t end);
    [[nodiscard]] uint64_t size_key(const Description& description) const;
    [[nodiscard]] Thread* thread_with_id(int tid) const;
    Thread* make_thread(int tid, recording::Role role);

    const Inspector* inspector_ = nullptr;
    uint32_t epoch_ = 0;
    uint32_t size_epoch_ = 0;
    uint32_t directory_epoch_ = 0;
    uint16_t generation_ = 0;
    bool tells_files_apart_ = false;
    bool has_appended_ = false;
    bool directory_moves_unseen_ = false;
    uint64_t working_directory_ = 0; // the File's address, below 16 bits of `directory_epoch_`
    Thread* threads_ = nullptr;
    Thread* next_to_check_ = nullptr;
    uint32_t thread_count_ = 0;
    bool has_reserved_threads_ = false;
    uint64_t alignments_[32] = {}; // a hash of the device, above its block size
    Inherited inherited_[16] = {};
    KnownSize sizes_[64] = {};
    FileTable files_;

public:
    DescriptorTable descriptors; // last, since most of its pages are never touched
};

} // namespace iogauge::runtime
