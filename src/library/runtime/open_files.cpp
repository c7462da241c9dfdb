#include "library/runtime/open_files.hpp"

#include "core/base/file_systems.hpp"
#include "core/base/hash.hpp"
#include "core/base/kernel.hpp"
#include "core/recording/faults.hpp"
#include "core/recording/mounts.hpp"
#include "library/runtime/uring/rings.hpp"

#include <unistd.h>

namespace iogauge::runtime {
namespace {

uint64_t inode_of(const struct stat& status) {
    return recording::inode_key(status.st_dev, status.st_ino);
}

bool ends_in_parent(std::string_view path) {
    return path == ".." || path.ends_with("/..");
}

} // namespace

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

void OpenFiles::reset(Process& process) {
    process_ = &process;
    has_unused_files_ = false;
    invalidate_positions();
}

Description* OpenFiles::examined(int fd, int64_t just_moved) {
    Description* description = process_->descriptors.find(fd);
    return is_current(description) ? description : examine(fd, just_moved);
}

bool OpenFiles::needs_no_inquiry(int fd) const {
    const Description* description = process_->descriptors.find(fd);
    return is_current(description) && (!description->appends || !description->has_position() ||
                                       sizes_[description->inode % std::size(sizes_)].key == size_key(*description));
}

Description* OpenFiles::named(int fd) {
    Description* description = process_->descriptors.find(fd);
    if (description && description->file && (verifies_each_use_ || description->verifications != 0)) {
        description->verifications -= description->verifications != 0;
        if (!is_unchanged(*description, fd)) {
            process_->descriptors.forget(fd);
            verify_each_use();
            description = nullptr;
        }
    }
    if (!description)
        return discover(fd);
    if (description->file && process_->names.is_inherited(*description->file))
        description->file = process_->names.copy_of_inherited(*description->file);
    return description;
}

File* OpenFiles::file_of(int fd) {
    const Description* description = process_->tells_files_apart() ? named(fd) : nullptr;
    return description ? description->file : nullptr;
}

FileSystemTraits OpenFiles::file_system_of(uint64_t device, int fd, const File* file) {
    const uint64_t key = hash_in(0, device) >> 32 | 1;
    uint64_t& cached = file_systems_[key / 2 % std::size(file_systems_)];
    if (const uint64_t entry = load(cached); entry >> 32 == key)
        return std::bit_cast<FileSystemTraits>(static_cast<uint32_t>(entry));

    process_->devices.add(*process_, recording::short_device(device), file ? file->path() : nullptr);
    struct statfs system {};
    if (fd < 0 ? kernel::call(SYS_statfs, file->path(), &system) != 0 : !process_->inspector().file_system(fd, system))
        return {};
    if (is_network_file_system(system.f_type))
        store(uses_servers_, true);
    // Lustre reports a small block size; Darshan uses its default stripe size instead.
    const auto alignment = static_cast<uint32_t>(system.f_type == lustre_file_system ? 1 << 20 : system.f_bsize);
    const FileSystemTraits traits{alignment, is_local_file_system(system.f_type)};
    store(cached, key << 32 | std::bit_cast<uint32_t>(traits));
    return traits;
}

void OpenFiles::note_regular_file(File& file, uint64_t device) {
    if (file.is_stand_in)
        return process_->devices.add(*process_, recording::short_device(device), nullptr);
    // A name that was taken for a folder's may not have existed then.
    if (file.name->kind != FileKind::unknown && file.name->kind != FileKind::directory)
        return;
    file.name->file_alignment = file_system_of(device, -1, &file).alignment;
    file.name->device = recording::short_device(device);
    file.name->kind = FileKind::regular;
}

void OpenFiles::classify_by_name(File& file) {
    if (struct stat status{}; file.name->kind == FileKind::unknown &&
                              kernel::call(SYS_newfstatat, AT_FDCWD, file.path(), &status, 0) == 0 &&
                              S_ISREG(status.st_mode))
        note_regular_file(file, status.st_dev);
}

void OpenFiles::note_folder(File& folder, uint64_t device) {
    if (folder.name->kind != FileKind::unknown && folder.name->device == recording::short_device(device))
        return;
    process_->devices.add(*process_, recording::short_device(device), folder.path());
    folder.name->device = recording::short_device(device);
    folder.name->kind = folder.is_stand_in ? FileKind::regular : FileKind::directory;
}

void OpenFiles::classify(Description& description, int fd, const struct stat& status) {
    const FileKind kind = kind_of(status.st_mode);
    description.device = device_key(kind, recording::short_device(status.st_dev));
    description.inode = inode_of(status);
    if (process_->tells_files_apart()) {
        if (!description.file)
            description.file = process_->names.kernel_name(fd, kind, status);
        if (kind < FileKind::pipe)
            description.file_system = file_system_of(status.st_dev, fd, description.file);
        // A stand-in has files of all kinds, and is described by the regular ones.
        if (description.file && (!description.file->is_stand_in || kind == FileKind::regular)) {
            description.file->name->kind = kind;
            description.file->name->device = kind < FileKind::pipe ? recording::short_device(status.st_dev) : 0;
            description.file->name->file_alignment = description.file_system.alignment;
        }
    }
    description.kind = kind;
}

// fstat is the faster call, but it may wait for a server.
bool OpenFiles::identify(int fd, struct stat& status) const {
    const Inspector& inspector = process_->inspector();
    return load(uses_servers_) || kernel::restriction.is_active ? inspector.identity(fd, status)
                                                                : inspector.status(fd, status);
}

bool OpenFiles::classify(Description& description, int fd) {
    struct stat status {};
    // A file that has a name needs only its identity.
    if (!(description.file ? identify(fd, status) : process_->inspector().status(fd, status)))
        return false;
    classify(description, fd, status);
    return true;
}

void OpenFiles::note_status(int fd, const struct stat& status) {
    const Description* known = process_->descriptors.find(fd);
    if (Description* description = known && known->kind == FileKind::unknown ? named(fd) : nullptr)
        classify(*description, fd, status);
}

Description* OpenFiles::discover(int fd) {
    Description found;
    if (fd < 0 || !classify(found, fd))
        return nullptr;
    Description* description = process_->descriptors.make_description();
    if (!description) {
        process_->store.note(recording::could_not_grow);
        return nullptr;
    }
    *description = found;
    // It may have been inherited. But if it was opened unseen, it is likely to be closed unseen too.
    constexpr uint8_t verifications_of_a_stranger = 64;
    if (fd > STDERR_FILENO && found.file && found.has_position())
        description->verifications = verifications_of_a_stranger;
    return process_->descriptors.attach(fd, description) ? description : nullptr;
}

Description* OpenFiles::note_opened(int fd, PathAt at, int flags) {
    // Tree walkers climb with openat(fd, ".."), which would make every later name longer.
    const bool kernel_names_it =
        !at.path || (flags & O_TMPFILE) == O_TMPFILE || (at.directory != AT_FDCWD && ends_in_parent(at.path));
    if (const Description* earlier = process_->descriptors.find(fd))
        note_replaced(*earlier);
    File* file = kernel_names_it
                     ? nullptr
                     : process_->names.file_at(at, (flags & O_DIRECTORY) != 0 ? NameUse::folder : NameUse::file);
    Description* description = process_->descriptors.make_description();
    if (!description) {
        process_->descriptors.forget(fd);
        return nullptr;
    }
    description->file = file;
    description->was_opened = true;
    description->epoch = load(epoch_);
    description->appends = (flags & O_APPEND) != 0;
    if (has_appended_ && (flags & (O_TRUNC | O_CREAT)) != 0)
        invalidate_sizes();
    // If the name was seen before, the kernel need not be asked about the file until its first transfer.
    const FileKind known_kind = file && !file->is_stand_in ? file->name->kind : FileKind::unknown;
    const bool is_doubtful = known_kind == FileKind::directory && (flags & O_DIRECTORY) == 0;
    if (process_->tells_files_apart() && (known_kind == FileKind::unknown || is_doubtful || verifies_each_use_))
        classify(*description, fd);
    else if (file)
        description->device = file->device();
    return process_->descriptors.attach(fd, description) ? description : nullptr;
}

// Two inherited descriptors, such as standard output and error after `>log 2>&1`, may share one description. Returns
// the one that was met earlier, if it is on the same file and the kernel has it at the same position.
Description* OpenFiles::lookalike_of(const Description& description, int fd, int64_t position) {
    Inherited& entry = inherited_[description.inode % std::size(inherited_)];
    Description* other = entry.inode == description.inode ? process_->descriptors.find(entry.fd) : nullptr;
    // Two opens never share one, although two threads that read one file can be at the same position.
    if (other && other != &description && !(other->was_opened && description.was_opened) &&
        other->inode == description.inode && other->epoch == load(epoch_) &&
        process_->inspector().position(entry.fd) == position)
        return other;
    entry = {description.inode, fd};
    return nullptr;
}

Description* OpenFiles::examine(int fd, int64_t just_moved) {
    Description* description = named(fd);
    if (!description || (description->kind == FileKind::unknown && !classify(*description, fd)))
        return nullptr;
    const uint32_t epoch = load(epoch_);
    // A file that was deleted may have left its inode number to the next. The position gives that away.
    if (!description->was_opened && !description->is_ready && description->was_used && description->epoch == epoch &&
        description->has_position() && description->file && just_moved != 0 && !description->appends &&
        !description->has_several_movers && process_->inspector().position(fd) != description->position + just_moved) {
        process_->descriptors.forget(fd);
        return examine(fd, just_moved);
    }
    // A descriptor that is only ever used with pread never moves, and must not be asked about for ever.
    constexpr uint8_t most_comparisons = 4;
    bool decided = true;
    if (description->epoch != epoch && description->has_position() && description->file) {
        const int64_t position = process_->inspector().position(fd);
        if (!kernel::may_call(SYS_lseek)) // its offsets would be guesses
            return nullptr;
        if (Description* other = lookalike_of(*description, fd, position)) {
            // The two are one description if this call has moved both. Only a call that moves the position can tell.
            if (other->position != position && !process_->descriptors.attach(fd, description = other))
                return nullptr;
            decided = description == other || just_moved != 0 || ++description->comparisons > most_comparisons;
        }
        const int64_t flags = process_->inspector().flags(fd);
        description->appends = flags > 0 && (flags & O_APPEND) != 0;
        description->move_to(std::max<int64_t>(position - just_moved, 0));
    }
    if (decided)
        description->epoch = epoch;
    description->was_used = true;
    description->is_ready = !description->file || (!verifies_each_use_ && description->verifications == 0);
    return description;
}

bool OpenFiles::is_unchanged(const Description& description, int fd) const {
    struct stat status {};
    return description.kind == FileKind::unknown || !(kernel::may_call(SYS_statx) || kernel::may_call(SYS_fstat)) ||
           (identify(fd, status) && inode_of(status) == description.inode);
}

void OpenFiles::verify_each_use() {
    verifies_each_use_ = true;
    invalidate_positions();
}

// For a description whose descriptor turns out to have been closed at some unknown time.
void OpenFiles::note_replaced(const Description& description) {
    const bool was_verified = verifies_each_use_ || description.verifications != 0;
    if (was_verified || !description.was_used || !description.file || !description.has_position() ||
        process_->names.is_inherited(*description.file))
        return;
    process_->store.note(recording::descriptor_replaced);
    verify_each_use();
}

void OpenFiles::verify_at_end(const Description& description, int fd) {
    if (!description.file)
        return;
    if (description.was_opened && !description.was_used && description.file->name->kind == FileKind::regular)
        has_unused_files_ = true;
    // Another thread may be closing it through a wrapper, which first takes it out of the table.
    if (description.was_used && description.has_position() && !is_unchanged(description, fd) &&
        process_->descriptors.find(fd) == &description)
        note_replaced(description);
}

FileOnDevice OpenFiles::note_closing(int fd) {
    if (process_->rings) [[unlikely]]
        uring::note_ring_closing(*process_, fd);
    // A descriptor that was never used is not looked up: programs close thousands blindly.
    const Description* description = process_->descriptors.find(fd);
    if (description)
        verify_at_end(*description, fd);
    const FileOnDevice closing = file_on_device(description && process_->tells_files_apart() ? named(fd) : nullptr);
    process_->descriptors.forget(fd);
    return closing;
}

void OpenFiles::verify_all() {
    for (int fd = process_->descriptors.highest(); fd >= 0; --fd)
        if (const Description* description = process_->descriptors.find(fd))
            verify_at_end(*description, fd);
}

uint64_t OpenFiles::size_key(const Description& description) const {
    return hash_in(description.inode, uint64_t{load(epoch_)} << 32 | load(size_epoch_)) | 1;
}

int64_t OpenFiles::place_append(Description& description, int fd, int64_t offset, int64_t size) {
    has_appended_ = true;
    KnownSize& known = sizes_[description.inode % std::size(sizes_)];
    const uint64_t key = size_key(description);
    int64_t end = 0;
    if (load(known.key) == key) {
        end = fetch_add(known.size, size) + size;
    } else {
        struct stat status {};
        process_->inspector().status(fd, status);
        end = std::max(status.st_size, size);
        store(known.key, 0);
        store(known.size, end);
        store(known.key, key);
    }
    // An empty write returns before the kernel moves to the end.
    if (offset == at_position && size != 0)
        description.move_to(end);
    return end - size;
}

void OpenFiles::note_end_of_write(const Description& description, int64_t end) {
    KnownSize& known = sizes_[description.inode % std::size(sizes_)];
    if (load(known.key) == size_key(description))
        raise_shared(known.size, end);
}

} // namespace iogauge::runtime
