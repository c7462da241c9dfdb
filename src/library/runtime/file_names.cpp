#include "library/runtime/file_names.hpp"

#include "core/base/kernel.hpp"
#include "library/runtime/process.hpp"

#include <cstring>
#include <linux/magic.h>
#include <sys/sysmacros.h>

namespace iogauge::runtime {
namespace {

// A buffer for one path, since the program's stack may be too small for it. The static page serves unless another
// thread or an interrupted call holds it.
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

void FileNames::reset(Process& process) {
    process_ = &process;
    working_directory_ = 0;
    files_.reset(process.store, process.descriptors.arena(), process.options.file_limit, ++generation_);
}

File* FileNames::working_directory() {
    constexpr int address_bits = 48;
    const uint64_t epoch = uint64_t{load(directory_epoch_)} << address_bits;
    const uint64_t cached = load(working_directory_) ^ epoch;
    if (cached != 0 && cached >> address_bits == 0 && !directory_moves_unseen_)
        return reinterpret_cast<File*>(cached);

    const PathBuffer buffer;
    const bool known = buffer && process_->inspector().working_directory(buffer.span()) && buffer.text()[0] == '/';
    File* directory = files_.intern(nullptr, known ? buffer.text() : "(unknown directory)");
    store(working_directory_, reinterpret_cast<uint64_t>(directory) ^ epoch);
    return directory;
}

File* FileNames::look_up(PathAt at, File* (FileTable::*how)(const File*, const char*)) {
    if (!process_->tells_files_apart())
        return nullptr;
    if (at.path[0] == '/')
        return (files_.*how)(nullptr, at.path);
    const File* directory = at.directory == AT_FDCWD ? working_directory() : process_->open_files.file_of(at.directory);
    return directory ? (files_.*how)(directory, at.path) : nullptr;
}

File* FileNames::kernel_name(int fd, FileKind kind, const struct stat& status) {
    // A process's first look into /proc is slow. Most processes inherit only descriptors that can be named without it.
    if (kind == FileKind::socket)
        return files_.intern(nullptr, "(sockets)");
    if (kind == FileKind::device && status.st_rdev == makedev(1, 3))
        return files_.intern(nullptr, "/dev/null");
    if (struct statfs system{};
        kind == FileKind::pipe && process_->inspector().file_system(fd, system) && system.f_type == PIPEFS_MAGIC)
        return files_.intern(nullptr, "(pipes)");

    const PathBuffer buffer;
    if (buffer && process_->inspector().name(fd, buffer.span()) && buffer.text()[0] == '/') {
        if (status.st_nlink == 0)
            strip_deleted_mark(buffer.text());
        return files_.intern(nullptr, buffer.text());
    }
    if (buffer && std::strcmp(buffer.text(), "anon_inode:[io_uring]") == 0)
        process_->store.note(recording::used_io_uring);
    if (kind == FileKind::pipe)
        return files_.intern(nullptr, "(pipes)");
    return files_.intern(nullptr, kind == FileKind::other ? "(other descriptors)" : recording::other_files);
}

File* FileNames::copy_of_inherited(const File& file) {
    File* copy = process_->tells_files_apart() ? files_.intern(nullptr, file.path()) : nullptr;
    if (copy)
        *copy->name = *file.name;
    return copy;
}

} // namespace iogauge::runtime
