#include "library/runtime/file_names.hpp"

#include "core/base/memory_map.hpp"
#include "core/recording/mounts.hpp"
#include "library/runtime/path_buffer.hpp"
#include "library/runtime/uring/rings.hpp"

#include <cstring>
#include <linux/magic.h>
#include <sys/sysmacros.h>

namespace iogauge::runtime {
namespace {

constexpr std::string_view stand_in_suffix = "/(other files)";

// An absolute name, which can climb from folder to folder towards the root.
class Folder {
public:
    Folder(const File* directory, const char* path)
        : buffer_((directory ? std::strlen(directory->path()) : 0) + std::strlen(path) + stand_in_suffix.size() + 2) {
        if (!buffer_)
            return;
        FileTable::spell(directory, path, buffer_.span().first(buffer_.span().size() - stand_in_suffix.size()));
        length_ = buffer_.text()[0] == '/' ? std::strlen(buffer_.text()) : 0;
    }

    [[nodiscard]] bool is_absolute() const { return length_ != 0; }

    // False at the root, and for a name that is not absolute.
    bool climb() {
        if (length_ == 0)
            return false;
        length_ = std::string_view(buffer_.text(), length_).rfind('/');
        return true;
    }

    const char* path() { return with_suffix(length_ == 0 ? "/" : ""); }
    const char* stand_in_name() { return with_suffix(stand_in_suffix); }

    // For a folder that does not exist, it climbs to one that does. The program's call has just passed through here, so
    // the kernel usually has the answer in its cache.
    uint32_t device(FileTable& files) {
        struct statx found {};
        while (kernel::may_call(SYS_statx)) {
            if (const File* known = files.find(nullptr, path()); known && known->name->kind == FileKind::directory)
                return known->name->device;
            const long error =
                kernel::call(SYS_statx, AT_FDCWD, path(), AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, 0, &found);
            if (error == 0)
                return recording::short_device(found.stx_dev_major, found.stx_dev_minor);
            if ((error != -ENOENT && error != -ENOTDIR && error != -EACCES) || !climb())
                break;
        }
        return 0;
    }

private:
    const char* with_suffix(std::string_view suffix) {
        *std::ranges::copy(suffix, buffer_.text() + length_).out = '\0';
        return buffer_.text();
    }

    PathBuffer buffer_;
    size_t length_ = 0; // 0 at the root
};

} // namespace

void FileNames::reset(Process& process) {
    process_ = &process;
    working_directory_ = 0;
    latest_renames_ = {};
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
    const char* path = known ? buffer.text() : "(unknown directory)";
    File* directory = files_.intern(nullptr, path, NameUse::folder);
    if (!directory && !(directory = files_.intern(nullptr, path, NameUse::reserved)))
        directory = stand_in(nullptr, path);
    store(working_directory_, reinterpret_cast<uint64_t>(directory) ^ epoch);
    return directory;
}

// Holds null for an absolute path, and nothing if the directory is unknown.
std::optional<File*> FileNames::directory_of(PathAt at) {
    if (!process_->tells_files_apart())
        return std::nullopt;
    if (at.path[0] == '/')
        return nullptr;
    File* directory = at.directory == AT_FDCWD ? working_directory() : process_->open_files.file_of(at.directory);
    return directory ? std::optional(directory) : std::nullopt;
}

File* FileNames::stand_in(const File* directory, const char* path) {
    Folder folder(directory, path);
    if (!folder.climb())
        return files_.intern(nullptr, recording::other_files, NameUse::reserved);
    File* nearest = files_.find(nullptr, folder.stand_in_name());
    if (nearest)
        return nearest;
    // The folders above get stand-ins too, for the files of those that will be refused.
    do {
        File* made = files_.intern(nullptr, folder.stand_in_name(), NameUse::reserved);
        nearest = nearest ? nearest : made;
    } while (folder.climb());
    return nearest;
}

File* FileNames::name_or_stand_in(File* directory, const char* path, NameUse use) {
    if (directory && directory->is_stand_in)
        return directory;
    File* file = files_.intern(directory, path, use);
    return file ? file : stand_in(directory, path);
}

File* FileNames::file_at(PathAt at, NameUse use) {
    const auto directory = directory_of(at);
    return directory ? name_or_stand_in(*directory, at.path, use) : nullptr;
}

File* FileNames::known_file_at(PathAt at) {
    const auto directory = directory_of(at);
    return directory ? files_.find(*directory, at.path) : nullptr;
}

FileOnDevice FileNames::folder_holding(PathAt at) {
    const auto directory = directory_of(at);
    if (!directory)
        return {};
    if (*directory && (*directory)->is_stand_in) {
        const Description* description = process_->descriptors.find(at.directory);
        return {*directory, description ? description->device : 0};
    }
    Folder folder(*directory, at.path);
    if (!folder.climb())
        return {};
    File* file = files_.intern(nullptr, folder.path(), NameUse::folder);
    if (!file && !(file = stand_in(*directory, at.path)))
        return {};
    if (file->name->kind == FileKind::unknown) {
        file->name->device = folder.device(files_);
        file->name->kind = file->is_stand_in ? FileKind::regular : FileKind::directory;
        process_->devices.add(*process_, file->name->device, file->path());
    }
    return {file, file->name->device};
}

// A state file can be renamed for ever in the same way. Of such a series only the first and the latest are kept.
void FileNames::store_rename(const File& from, const File& to, Ticks moment) {
    LatestRename& latest = latest_renames_[from.number % std::size(latest_renames_)];
    Rename* record = load(latest.record);
    const bool is_repeat = record && record->from == from.number && record->to == to.number;
    if (is_repeat && latest.is_repeat) {
        record->moment = moment;
    } else if (process_->store.has_budget_for_files() &&
               (record = process_->store.append<Rename>(recording::Kind::rename))) {
        *record = {from.number, to.number, moment};
        latest.is_repeat = is_repeat;
        store(latest.record, record);
    }
}

uint32_t FileNames::device_at(PathAt at) {
    const auto directory = directory_of(at);
    if (!directory)
        return 0;
    Folder name(*directory, at.path);
    const uint32_t device = name.is_absolute() ? name.device(files_) : 0;
    process_->devices.add(*process_, device, nullptr);
    return device;
}

File* FileNames::shared_name(const char* name) {
    File* file = files_.intern(nullptr, name, NameUse::reserved);
    return file ? file : name_or_stand_in(nullptr, name, NameUse::file);
}

File* FileNames::kernel_name(int fd, FileKind kind, const struct stat& status) {
    // A process's first look into /proc is slow. Most processes inherit only descriptors that can be named without it.
    if (kind == FileKind::socket)
        return shared_name("(sockets)");
    if (kind == FileKind::device && status.st_rdev == makedev(1, 3))
        return shared_name("/dev/null");
    if (struct statfs system{};
        kind == FileKind::pipe && process_->inspector().file_system(fd, system) && system.f_type == PIPEFS_MAGIC)
        return shared_name("(pipes)");

    const PathBuffer buffer;
    if (buffer && process_->inspector().name(fd, buffer.span()) && buffer.text()[0] == '/') {
        if (status.st_nlink == 0)
            buffer.text()[without_deleted_mark(buffer.text()).size()] = '\0';
        return name_or_stand_in(nullptr, buffer.text(), NameUse::file);
    }
    if (buffer && std::strcmp(buffer.text(), "anon_inode:[io_uring]") == 0 &&
        !uring::ring_with_descriptor(*process_, fd))
        uring::note_unseen(*process_, recording::ring_bypassed);
    if (kind == FileKind::pipe)
        return shared_name("(pipes)");
    return shared_name(kind == FileKind::other ? "(other descriptors)" : recording::other_files);
}

File* FileNames::copy_of_inherited(const File& file) {
    File* copy = process_->tells_files_apart() ? name_or_stand_in(nullptr, file.path(), NameUse::file) : nullptr;
    if (copy)
        *copy->name = *file.name;
    return copy;
}

} // namespace iogauge::runtime
