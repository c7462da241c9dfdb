// From a call's path or descriptor to its File.
#include "library/runtime/process.hpp"

#include "core/base/kernel.hpp"

#include <cstring>
#include <linux/magic.h>
#include <sys/sysmacros.h>

namespace iogauge::runtime {
namespace {

// Room for one path, off the stack. The static page serves unless another thread or an interrupted call holds it.
class PathBuffer {
public:
    PathBuffer() : text_(exchange(page_taken, true) ? reinterpret_cast<char*>(kernel::map_zeroed(PATH_MAX)) : page) {}
    ~PathBuffer() {
        if (text_ == page)
            store(page_taken, false);
        else if (text_)
            kernel::unmap(text_, PATH_MAX);
    }
    PathBuffer(const PathBuffer&) = delete;
    PathBuffer& operator=(const PathBuffer&) = delete;

    explicit operator bool() const { return text_ != nullptr; }
    [[nodiscard]] std::span<char> span() const { return {text_, PATH_MAX}; }
    [[nodiscard]] char* text() const { return text_; }

private:
    static inline bool page_taken = false;
    static inline char page[PATH_MAX] IOGAUGE_APART;
    char* text_;
};

void strip_deleted_mark(char* path) {
    constexpr std::string_view mark = " (deleted)";
    if (const std::string_view text = path; text.ends_with(mark))
        path[text.size() - mark.size()] = '\0';
}

} // namespace

File* Process::working_directory() {
    constexpr int address_bits = 48;
    const uint64_t epoch = uint64_t{load(directory_epoch_)} << address_bits;
    const uint64_t cached = load(working_directory_) ^ epoch;
    if (cached != 0 && cached >> address_bits == 0 && !directory_moves_unseen_)
        return reinterpret_cast<File*>(cached);

    const PathBuffer buffer;
    const bool known = buffer && inspector_->working_directory(buffer.span()) && buffer.text()[0] == '/';
    File* directory = files_.intern(nullptr, known ? buffer.text() : "(unknown directory)");
    iogauge::store(working_directory_, reinterpret_cast<uint64_t>(directory) ^ epoch);
    return directory;
}

File* Process::directory_of(PathAt at) {
    return at.directory == AT_FDCWD ? working_directory() : file_of(at.directory);
}

File* Process::look_up(PathAt at, File* (FileTable::*how)(const File*, const char*)) {
    if (!tells_files_apart_)
        return nullptr;
    if (at.path[0] == '/')
        return (files_.*how)(nullptr, at.path);
    const File* directory = directory_of(at);
    return directory ? (files_.*how)(directory, at.path) : nullptr;
}

File* Process::file_of(int fd) {
    const Description* description = tells_files_apart_ ? named(fd) : nullptr;
    return description ? description->file : nullptr;
}

File* Process::kernel_name(int fd, FileKind kind, const struct stat& status) {
    // A process's first look into /proc is dear, and most inherit nothing but these.
    if (kind == FileKind::socket)
        return files_.intern(nullptr, "(sockets)");
    if (kind == FileKind::device && status.st_rdev == makedev(1, 3))
        return files_.intern(nullptr, "/dev/null");
    if (struct statfs system{};
        kind == FileKind::pipe && inspector_->file_system(fd, system) && system.f_type == PIPEFS_MAGIC)
        return files_.intern(nullptr, "(pipes)");

    const PathBuffer buffer;
    if (buffer && inspector_->name(fd, buffer.span()) && buffer.text()[0] == '/') {
        if (status.st_nlink == 0)
            strip_deleted_mark(buffer.text());
        return files_.intern(nullptr, buffer.text());
    }
    if (buffer && std::strcmp(buffer.text(), "anon_inode:[io_uring]") == 0)
        store.note(recording::used_io_uring);
    if (kind == FileKind::pipe)
        return files_.intern(nullptr, "(pipes)");
    return files_.intern(nullptr, kind == FileKind::other ? "(other descriptors)" : recording::other_files);
}

Description* Process::named(int fd) {
    Description* description = descriptors.find(fd);
    if (!description)
        return discover(fd);
    if (const File* inherited = description->file; inherited && inherited->generation != generation_) {
        File* file = tells_files_apart_ ? files_.intern(nullptr, inherited->path()) : nullptr;
        if (file)
            *file->name = *inherited->name;
        description->file = file;
    }
    return description;
}

} // namespace iogauge::runtime
