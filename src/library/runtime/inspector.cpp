#include "library/runtime/inspector.hpp"

#include "core/base/kernel.hpp"
#include "core/base/text.hpp"

#include <cerrno>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace iogauge::runtime {
namespace {

class OwnInspector final : public Inspector {
public:
    bool status(int fd, struct stat& result) const override {
        // A seccomp filter may allow only the call that this libc's fstat makes.
        return (kernel::may_call(SYS_fstat) ? kernel::call(SYS_fstat, fd, &result)
                                            : kernel::call(SYS_newfstatat, fd, "", &result, AT_EMPTY_PATH)) == 0;
    }

    bool identity(int fd, struct stat& result) const override {
        struct statx found {};
        const long error =
            kernel::may_call(SYS_statx)
                ? kernel::call(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_TYPE, &found)
                : -ENOSYS;
        result.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor);
        result.st_ino = found.stx_ino;
        result.st_mode = found.stx_mode;
        return error == 0 || (error != -EBADF && status(fd, result));
    }

    bool file_system(int fd, struct statfs& result) const override {
        return kernel::call(SYS_fstatfs, fd, &result) == 0;
    }

    [[nodiscard]] int64_t position(int fd) const override { return kernel::call(SYS_lseek, fd, 0, SEEK_CUR); }
    [[nodiscard]] int64_t flags(int fd) const override { return kernel::call(SYS_fcntl, fd, F_GETFL); }

    bool name(int fd, std::span<char> result) const override {
        // The first is cheaper to look up, but empty once the main thread has ended.
        for (const char* folder : {"/proc/self/fd/", "/proc/thread-self/fd/"}) {
            char link[48];
            TextBuilder(link) << folder << static_cast<uint64_t>(fd);
            if (read_link(link, result))
                return true;
        }
        return false;
    }

    bool working_directory(std::span<char> result) const override {
        return kernel::call(SYS_getcwd, result.data(), result.size()) > 0;
    }

    [[nodiscard]] bool thread_has_ended(int tid) const override {
        return kernel::may_call(SYS_tgkill) && kernel::call(SYS_tgkill, kernel::process_id(), tid, 0) == -ESRCH;
    }

    [[nodiscard]] int proc_id() const override { return ProcFile::own_process; }
    [[nodiscard]] size_t page_size() const override { return own_page_size != 0 ? own_page_size : arch::largest_page; }
    [[nodiscard]] const std::byte* share(int, uint64_t, uintptr_t address, size_t) const override {
        return reinterpret_cast<const std::byte*>(address);
    }
    void unshare(const std::byte*, size_t) const override {}
    [[nodiscard]] bool may_open_files() const override {
        return is_single_threaded && *is_single_threaded && may_read_proc();
    }
};

constinit const OwnInspector inspector;

} // namespace

const Inspector& own_inspector() {
    return inspector;
}

bool read_link(const char* link, std::span<char> result) {
    const long length = kernel::call(SYS_readlinkat, AT_FDCWD, link, result.data(), result.size());
    if (length <= 0 || static_cast<size_t>(length) == result.size())
        return false;
    result[length] = '\0';
    return true;
}

} // namespace iogauge::runtime
