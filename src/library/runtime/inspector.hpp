// Questions to the kernel about a measured process: the own one, or a traced one.
#pragma once

#include <cstdint>
#include <span>
#include <sys/stat.h>
#include <sys/statfs.h>

namespace iogauge::runtime {

// Numbers are negative on failure. Names are NUL-terminated.
class Inspector {
public:
    virtual bool status(int fd, struct stat& result) const = 0;
    virtual bool file_system(int fd, struct statfs& result) const = 0;
    [[nodiscard]] virtual int64_t position(int fd) const = 0;
    [[nodiscard]] virtual int64_t flags(int fd) const = 0;
    virtual bool name(int fd, std::span<char> result) const = 0;
    virtual bool working_directory(std::span<char> result) const = 0;
    [[nodiscard]] virtual bool thread_has_ended(int tid) const = 0;

protected:
    ~Inspector() = default;
};

const Inspector& own_inspector();

// readlink, with the terminating NUL. False if the target does not fit.
bool read_link(const char* link, std::span<char> result);

} // namespace iogauge::runtime
