// Finds the File for a call's path, or for the name that the kernel gives to a descriptor.
#pragma once

#include "library/runtime/file_table.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace iogauge::runtime {

class Process;

struct PathAt {
    int directory = AT_FDCWD;
    const char* path = nullptr;
};

class FileNames {
public:
    void reset(Process& process);

    // The file that a call named, after the call has succeeded. Null while files are not told apart.
    // A file that can get no name of its own gets the stand-in of the nearest folder that has one.
    File* file_at(PathAt at, NameUse use = NameUse::file);
    File* known_file_at(PathAt at);
    // The name need not exist, nor its folder.
    FileOnDevice folder_holding(PathAt at);
    // Asks the kernel. 0 if unknown.
    uint32_t device_at(PathAt at);
    void store_rename(const File& from, const File& to, Ticks moment);
    File* stand_in_for(const File& file) { return stand_in(nullptr, file.path()); }
    File* kernel_name(int fd, FileKind kind, const struct stat& status);
    // A forked child has its parent's Files, and needs one of the same name in its own recording.
    [[nodiscard]] bool is_inherited(const File& file) const { return file.generation != generation_; }
    File* copy_of_inherited(const File& file);
    // For a name that is no path.
    File* shared_name(const char* name);
    uint32_t number_for_object() { return files_.next_number(); }

    void invalidate_working_directory() { fetch_add(directory_epoch_, 1); }
    // For a program that uses a libc function which changes directory where no wrapper sees it.
    void never_trust_working_directory() { directory_moves_unseen_ = true; }

private:
    struct LatestRename {
        Rename* record;
        bool is_repeat;
    };

    std::optional<File*> directory_of(PathAt at);
    File* name_or_stand_in(File* directory, const char* path, NameUse use);
    File* stand_in(const File* directory, const char* path);
    File* working_directory();

    Process* process_ = nullptr;
    uint32_t directory_epoch_ = 0;
    uint16_t generation_ = 0;
    bool directory_moves_unseen_ = false;
    uint64_t working_directory_ = 0; // The low 48 bits are the File's address, and the rest are `directory_epoch_`.
    std::array<LatestRename, 16> latest_renames_{}; // by the old name's number
    FileTable files_;
};

} // namespace iogauge::runtime
