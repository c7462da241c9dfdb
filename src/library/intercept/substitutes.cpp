#include "library/intercept/substitutes.hpp"

#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "library/loader/libc.hpp"

#include <climits>
#include <fcntl.h>
#include <sys/resource.h>

namespace iogauge::intercept {
namespace {

// These have one number on every processor, and older headers lack them.
constexpr long pidfd_open_number = 434;
constexpr long close_range_number = 436;
constexpr long openat2_number = 437;
constexpr long pidfd_getfd_number = 438;
constexpr long epoll_pwait2_number = 441;

template <long number>
long system_call(long a, long b, long c, long d, long e, long f) {
    return kernel::with_errno(kernel::call_for_program(number, a, b, c, d, e, f));
}

template <int flags>
long stat_path(long path, long status) {
    return system_call<SYS_newfstatat>(AT_FDCWD, path, status, flags, 0, 0);
}

// The kernel takes the offset as a low and a high half, but a 64-bit kernel reads the whole offset from the first.
template <long number>
long transfer_with_flags(long fd, long vector, long count, long offset, long flags) {
    return system_call<number>(fd, vector, count, offset, 0, flags);
}

long epoll_pwait2(long fd, long events, long count, long timeout, long mask) {
    return system_call<epoll_pwait2_number>(fd, events, count, timeout, mask, sizeof(uint64_t));
}

void close_from(int first) {
    first = std::max(first, 0);
    if (kernel::call_for_program(close_range_number, first, UINT_MAX, 0) == 0)
        return;
    rlimit limit{};
    kernel::call_for_program(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
    for (rlim_t fd = first; fd < limit.rlim_max; ++fd)
        kernel::call_for_program(SYS_close, fd);
}

long unavailable() {
    return kernel::with_errno(-ENOSYS);
}

// Null if there is none. A chain of tests, unlike a table of pointers, costs no relocations at the start.
void* made_of_system_calls(std::string_view name) {
    void* found = nullptr;
    const auto offer = [&](std::string_view offered, auto* function) {
        if (name == offered)
            found = reinterpret_cast<void*>(function);
    };
    offer("stat", &stat_path<0>);
    offer("lstat", &stat_path<AT_SYMLINK_NOFOLLOW>);
    offer("fstat", &system_call<SYS_fstat>);
    offer("fstatat", &system_call<SYS_newfstatat>);
    offer("statx", &system_call<SYS_statx>);
    offer("openat2", &system_call<openat2_number>);
    offer("renameat2", &system_call<SYS_renameat2>);
    offer("copy_file_range", &system_call<SYS_copy_file_range>);
    offer("memfd_create", &system_call<SYS_memfd_create>);
    offer("getdents", &system_call<SYS_getdents64>);
    offer("execveat", &system_call<SYS_execveat>);
    offer("preadv2", &transfer_with_flags<SYS_preadv2>);
    offer("preadvv2", &transfer_with_flags<SYS_preadv2>);
    offer("pwritev2", &transfer_with_flags<SYS_pwritev2>);
    offer("pwritevv2", &transfer_with_flags<SYS_pwritev2>);
    offer("pidfd_open", &system_call<pidfd_open_number>);
    offer("pidfd_getfd", &system_call<pidfd_getfd_number>);
    offer("epoll_pwait2", &epoll_pwait2);
    offer("close_range", &system_call<close_range_number>);
    offer("closefrom", &close_from);
    return found;
}

} // namespace

void* substitute_for(const char* name) {
    // A name with 64 in it does the same as the one without, and C23's scanf differs from C99's only in binary numbers.
    char plain[40];
    TextBuilder text(plain);
    std::string_view rest = name;
    if (consume(rest, "__isoc23_"))
        text << "__isoc99_";
    while (!rest.empty()) {
        if (!consume(rest, "64")) {
            text << std::string_view(rest.data(), 1);
            rest.remove_prefix(1);
        }
    }
    if (void* function = libc::object().address_of(plain))
        return function;
    void* function = made_of_system_calls(plain);
    return function ? function : reinterpret_cast<void*>(&unavailable);
}

} // namespace iogauge::intercept
