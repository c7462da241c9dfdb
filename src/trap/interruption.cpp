#include "trap/interruption.hpp"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

namespace iogauge::trap {
namespace {

constexpr long socket_reads[] = {SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4};
constexpr long socket_writes[] = {SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg};

bool is_among(std::span<const long> numbers, long number) {
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

std::optional<Timeout> socket_timeout(int pid, int fd, int option) {
    const long process = syscall(SYS_pidfd_open, pid, 0);
    const auto copy = static_cast<int>(syscall(SYS_pidfd_getfd, process, fd, 0));
    timeval limit{};
    socklen_t size = sizeof limit;
    getsockopt(copy, SOL_SOCKET, option, &limit, &size);
    close(copy);
    close(static_cast<int>(process));
    const int64_t ns = limit.tv_sec * ns_per_second + limit.tv_usec * 1000;
    return ns > 0 ? std::optional(Timeout{ns, -EAGAIN}) : std::nullopt;
}

} // namespace

bool hide_interruption([[maybe_unused]] int tid, [[maybe_unused]] long result) {
#if defined(__x86_64__)
    // With the socket calls, those that signal(7) lists as never restarted and that have done nothing when they fail.
    constexpr long waits[] = {SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait,
                              SYS_semop,      SYS_semtimedop,  SYS_io_getevents};
    user_regs_struct registers{};
    if (ptrace(PTRACE_GETREGS, tid, nullptr, &registers) != 0 || static_cast<long>(registers.rax) != -EINTR)
        return false;
    const auto number = static_cast<long>(registers.orig_rax);
    registers.rax = result;
    return (is_among(waits, number) || is_among(socket_reads, number) || is_among(socket_writes, number)) &&
           ptrace(PTRACE_SETREGS, tid, nullptr, &registers) == 0;
#else // on AArch64 the kernel has decided about restarting before the tracer is asked
    return false;
#endif
}

std::optional<Timeout> timeout_of(int pid, const runtime::SystemCall& call, runtime::Memory& memory) {
    const auto& arguments = call.arguments;
    if (is_among(socket_reads, call.number) || is_among(socket_writes, call.number)) {
        return socket_timeout(pid, static_cast<int>(arguments[0]),
                              is_among(socket_reads, call.number) ? SO_RCVTIMEO : SO_SNDTIMEO);
    }
    if (call.number == SYS_epoll_pwait2 || call.number == SYS_io_getevents) {
        const auto* limit = static_cast<const timespec*>(
            memory.view(arguments[call.number == SYS_io_getevents ? 4 : 3], sizeof(timespec)));
        return limit && limit->tv_sec < INT_MAX
                   ? std::optional(Timeout{limit->tv_sec * ns_per_second + limit->tv_nsec, 0})
                   : std::nullopt;
    }
#ifdef SYS_epoll_wait
    const bool is_epoll = call.number == SYS_epoll_pwait || call.number == SYS_epoll_wait;
#else
    const bool is_epoll = call.number == SYS_epoll_pwait;
#endif
    const auto ms = static_cast<int>(arguments[3]);
    return is_epoll && ms >= 0 ? std::optional(Timeout{int64_t{ms} * 1'000'000, 0}) : std::nullopt;
}

} // namespace iogauge::trap
