// Learning a descriptor's kind and position from the kernel, once, and tracking them from there.
#include "library/runtime/process.hpp"

#include "core/base/kernel.hpp"

namespace iogauge::runtime {
namespace {

FileKind kind_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FileKind::regular;
    case S_IFBLK:
        return FileKind::block_device;
    case S_IFDIR:
        return FileKind::directory;
    case S_IFCHR:
        return FileKind::device;
    case S_IFIFO:
        return FileKind::pipe;
    case S_IFSOCK:
        return FileKind::socket;
    default:
        return FileKind::other;
    }
}

uint64_t scramble(uint64_t value) {
    value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
    return value ^ (value >> 29);
}

bool ends_in_parent(std::string_view path) {
    return path == ".." || path.ends_with("/..");
}

} // namespace

uint32_t Process::file_alignment(uint64_t device, int fd, const char* path) {
    const uint64_t key = scramble(device) >> 32 | 1;
    uint64_t& cached = alignments_[key / 2 % std::size(alignments_)];
    if (const uint64_t entry = load(cached); entry >> 32 == key)
        return static_cast<uint32_t>(entry);

    struct statfs system {};
    if (path ? kernel::call(SYS_statfs, path, &system) != 0 : !inspector_->file_system(fd, system))
        return 0;
    // Lustre reports a small block size; Darshan uses its default stripe size instead.
    constexpr uint32_t lustre = 0x0bd00bd0;
    const auto alignment = static_cast<uint32_t>(system.f_type == lustre ? 1 << 20 : system.f_bsize);
    iogauge::store(cached, key << 32 | alignment);
    return alignment;
}

void Process::note_regular_file(File& file, uint64_t device) {
    if (file.name->kind != FileKind::unknown)
        return;
    file.name->file_alignment = file_alignment(device, -1, file.path());
    file.name->kind = FileKind::regular;
}

void Process::classify(Description& description, int fd, const struct stat& status) {
    const FileKind kind = kind_of(status.st_mode);
    description.inode = scramble(scramble(status.st_dev) + status.st_ino);
    if (tells_files_apart_) {
        if (!description.file)
            description.file = kernel_name(fd, kind, status);
        if (kind < FileKind::pipe)
            description.file_alignment = file_alignment(status.st_dev, fd, nullptr);
        if (description.file) {
            description.file->name->kind = kind;
            description.file->name->file_alignment = description.file_alignment;
        }
    }
    description.kind = kind;
}

bool Process::classify(Description& description, int fd) {
    struct stat status {};
    if (!inspector_->status(fd, status))
        return false;
    classify(description, fd, status);
    return true;
}

void Process::note_status(int fd, const struct stat& status) {
    const Description* known = descriptors.find(fd);
    if (Description* description = known && known->kind == FileKind::unknown ? named(fd) : nullptr)
        classify(*description, fd, status);
}

Description* Process::discover(int fd) {
    Description found;
    if (fd < 0 || !classify(found, fd))
        return nullptr;
    Description* description = descriptors.make_description();
    if (!description) {
        store.note(recording::could_not_grow);
        return nullptr;
    }
    *description = found;
    return descriptors.attach(fd, description) ? description : nullptr;
}

Description* Process::note_opened(int fd, PathAt at, int flags) {
    // Tree walkers climb with openat(fd, ".."), which would make every later name longer.
    const bool kernel_names_it =
        !at.path || (flags & O_TMPFILE) == O_TMPFILE || (at.directory != AT_FDCWD && ends_in_parent(at.path));
    File* file = kernel_names_it ? nullptr : file_at(at);
    Description* description = descriptors.make_description();
    if (!description) {
        descriptors.forget(fd);
        return nullptr;
    }
    description->file = file;
    description->epoch = load(epoch_);
    description->appends = (flags & O_APPEND) != 0;
    if (has_appended_ && (flags & (O_TRUNC | O_CREAT)) != 0)
        invalidate_sizes();
    // A name that was seen before needs no question until its first transfer.
    if (tells_files_apart_ && (!file || file->name->kind == FileKind::unknown))
        classify(*description, fd);
    return descriptors.attach(fd, description) ? description : nullptr;
}

void Process::note_position(Description& description, int64_t position) const {
    iogauge::store(description.position, position);
}

// Two inherited descriptors, such as standard output and error after `>log 2>&1`, may share one description. Returns
// the one that was met earlier, if it is on the same file and the kernel has it at the same position.
Description* Process::lookalike_of(const Description& description, int fd, int64_t position) {
    Inherited& entry = inherited_[description.inode % std::size(inherited_)];
    Description* other = entry.inode == description.inode ? descriptors.find(entry.fd) : nullptr;
    if (other && other != &description && other->inode == description.inode && other->epoch == load(epoch_) &&
        inspector_->position(entry.fd) == position)
        return other;
    entry = {description.inode, fd};
    return nullptr;
}

Description* Process::examine(int fd, int64_t just_moved) {
    Description* description = named(fd);
    if (!description || (description->kind == FileKind::unknown && !classify(*description, fd)))
        return nullptr;
    const uint32_t epoch = load(epoch_);
    constexpr uint8_t most_doubts = 4; // one that is only ever used with pread must not be asked about for ever
    bool decided = true;
    if (description->epoch != epoch && description->has_position() && description->file) {
        const int64_t position = inspector_->position(fd);
        if (!kernel::may_call(SYS_lseek)) // its offsets would be guesses
            return nullptr;
        if (Description* other = lookalike_of(*description, fd, position)) {
            // They are one if this call has moved the other as well. Only a call that moves can tell.
            if (other->position != position && !descriptors.attach(fd, description = other))
                return nullptr;
            decided = description == other || just_moved != 0 || ++description->doubts > most_doubts;
        }
        const int64_t flags = inspector_->flags(fd);
        description->appends = flags > 0 && (flags & O_APPEND) != 0;
        note_position(*description, std::max<int64_t>(position - just_moved, 0));
    }
    if (decided)
        description->epoch = epoch;
    return description;
}

uint64_t Process::size_key(const Description& description) const {
    return (description.inode ^ scramble(uint64_t{load(epoch_)} << 32 | load(size_epoch_))) | 1;
}

int64_t Process::place_append(Description& description, int fd, int64_t offset, int64_t size) {
    has_appended_ = true;
    KnownSize& known = sizes_[description.inode % std::size(sizes_)];
    const uint64_t key = size_key(description);
    int64_t end = 0;
    if (load(known.key) == key) {
        end = fetch_add(known.size, size) + size;
    } else {
        struct stat status {};
        inspector_->status(fd, status);
        end = std::max(status.st_size, size);
        iogauge::store(known.key, 0);
        iogauge::store(known.size, end);
        iogauge::store(known.key, key);
    }
    // An empty write returns before the kernel moves to the end.
    if (offset == at_position && size != 0)
        note_position(description, end);
    return end - size;
}

void Process::note_end_of_write(const Description& description, int64_t end) {
    KnownSize& known = sizes_[description.inode % std::size(sizes_)];
    if (load(known.key) == size_key(description))
        raise_shared(known.size, end);
}

} // namespace iogauge::runtime
