// Learns each descriptor's file, kind and position from the kernel, once, and tracks them from there.
#pragma once

#include "library/runtime/descriptor_table.hpp"
#include "library/runtime/file_names.hpp"

namespace iogauge::runtime {

FileKind kind_of(mode_t mode);

class OpenFiles {
public:
    void reset(Process& process);

    // Whether the description's kind and position are known.
    [[nodiscard]] IOGAUGE_INLINE bool is_current(const Description* description) const {
        return IOGAUGE_LIKELY(description) && IOGAUGE_LIKELY(description->epoch == epoch_) &&
               IOGAUGE_LIKELY(description->is_ready);
    }
    // Whether a transfer on the descriptor can be counted later, when the kernel could no longer tell its place.
    [[nodiscard]] bool needs_no_inquiry(int fd) const;
    // The descriptor's description with its kind and position known, or null if it is not open.
    // `just_moved` is how far the call that is being recorded has already moved the kernel's position.
    Description* examined(int fd, int64_t just_moved);
    // The same, but its kind and position may be unknown.
    Description* named(int fd);
    File* file_of(int fd);

    // A null path stands for a file whose name only the kernel knows.
    Description* note_opened(int fd, PathAt at, int flags);
    // Takes the result of the program's own fstat, so that the library need not make one.
    void note_status(int fd, const struct stat& status);
    void note_regular_file(File& file, uint64_t device);
    // For a file that has no descriptor.
    void classify_by_name(File& file);
    void note_folder(File& folder, uint64_t device);

    // Moves the position as the kernel did, and returns the offset of the transfer's first byte.
    IOGAUGE_INLINE int64_t place(const Thread& thread, Description& description, const Transfer& call) {
        const int64_t size = call.outcome.result;
        if (call.direction == writing && IOGAUGE_UNLIKELY(call.appends || (description.appends && !call.never_appends)))
            return place_append(description, call.fd, call.offset, size);
        const int64_t offset = call.offset == at_position ? description.advance(thread, size) : call.offset;
        if (call.direction == writing && is_appended_to(description) && size != 0)
            note_end_of_write(description, offset + size);
        return offset;
    }

    // A descriptor can be closed and its number used again where no wrapper sees it, as by Go's runtime. So the file
    // behind it is verified when it is closed and at the program's end, and also at each use once there is a reason.
    void verify_each_use();
    // Call before a descriptor is closed. Returns the file that it is on, if it has been used.
    FileOnDevice note_closing(int fd);
    void verify_all();
    // Whether a file has been opened, and closed or left, with no transfer that a wrapper saw.
    [[nodiscard]] bool has_unused_files() const { return has_unused_files_; }

    // Another process may have moved positions: after a fork, and after waiting for a child.
    void invalidate_positions() { fetch_add(epoch_, 1); }
    void invalidate_sizes() { fetch_add(size_epoch_, 1); }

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
        return IOGAUGE_UNLIKELY(has_appended_) && sizes_[description.inode % std::size(sizes_)].key != 0;
    }
    Description* examine(int fd, int64_t just_moved);
    Description* discover(int fd);
    bool identify(int fd, struct stat& status) const;
    [[nodiscard]] bool is_unchanged(const Description& description, int fd) const;
    void verify_at_end(const Description& description, int fd);
    void note_replaced(const Description& description);
    bool classify(Description& description, int fd);
    void classify(Description& description, int fd, const struct stat& status);
    Description* lookalike_of(const Description& description, int fd, int64_t position);
    FileSystemTraits file_system_of(uint64_t device, int fd, const File* file);
    int64_t place_append(Description& description, int fd, int64_t offset, int64_t size);
    void note_end_of_write(const Description& description, int64_t end);
    [[nodiscard]] uint64_t size_key(const Description& description) const;

    Process* process_ = nullptr;
    uint32_t epoch_ = 0;
    uint32_t size_epoch_ = 0;
    bool has_appended_ = false;
    bool uses_servers_ = false; // A file on a network file system has been used.
    bool verifies_each_use_ = false;
    bool has_unused_files_ = false;
    uint64_t file_systems_[32] = {}; // The high half of each is a hash of the device, and the low half its traits.
    Inherited inherited_[16] = {};
    KnownSize sizes_[64] = {};
};

} // namespace iogauge::runtime
