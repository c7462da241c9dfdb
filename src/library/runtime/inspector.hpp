// Questions to the kernel about a measured process: the own one, or a traced one.
#pragma once

#include "core/base/proc.hpp"

#include <cstdint>
#include <span>
#include <sys/stat.h>
#include <sys/statfs.h>

namespace iogauge::runtime {

// Numbers are negative on failure. Names are NUL-terminated.
class Inspector {
public:
    virtual bool status(int fd, struct stat& result) const = 0;
    // Gives only `st_dev`, `st_ino` and the type in `st_mode`, for which a network file system need not ask its server.
    virtual bool identity(int fd, struct stat& result) const { return status(fd, result); }
    virtual bool file_system(int fd, struct statfs& result) const = 0;
    [[nodiscard]] virtual int64_t position(int fd) const = 0;
    [[nodiscard]] virtual int64_t flags(int fd) const = 0;
    virtual bool name(int fd, std::span<char> result) const = 0;
    virtual bool working_directory(std::span<char> result) const = 0;
    [[nodiscard]] virtual bool thread_has_ended(int tid) const = 0;
    // For a ProcFile.
    [[nodiscard]] virtual int proc_id() const = 0;
    [[nodiscard]] virtual size_t page_size() const = 0;
    // Makes the shared memory that the process has mapped at `address` readable here. Null on failure.
    [[nodiscard]] virtual const std::byte* share(int fd, uint64_t offset, uintptr_t address, size_t size) const = 0;
    virtual void unshare(const std::byte* memory, size_t size) const = 0;
    [[nodiscard]] ProcFile mounts() const { return {proc_id(), "mountinfo"}; }
    // False if another thread of the program could meet, or replace, a descriptor that the monitor has open.
    [[nodiscard]] virtual bool may_open_files() const = 0;

protected:
    ~Inspector() = default;
};

const Inspector& own_inspector();

// Points at libc's flag for a process that has never had a second thread, once the library has found it.
inline constinit const char* is_single_threaded = nullptr;

// The library sets this when it starts.
inline constinit size_t own_page_size = 0;

// readlink, with the terminating NUL. False if the target does not fit.
bool read_link(const char* link, std::span<char> result);

} // namespace iogauge::runtime
