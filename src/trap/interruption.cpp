#include "trap/interruption.hpp"

#include "core/base/text.hpp"
#include "trap/arch_registers.hpp"
#include "trap/tracee.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace iogauge::trap {
namespace {

// The same on every processor, and missing from older headers.
constexpr long epoll_pwait2_call = 441;
#ifdef SYS_epoll_wait
constexpr long epoll_wait_call = SYS_epoll_wait;
constexpr long pause_call = SYS_pause;
#else
constexpr long epoll_wait_call = SYS_epoll_pwait;
constexpr long pause_call = SYS_ppoll;
#endif

constexpr long socket_reads[] = {SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_accept, SYS_accept4};
constexpr long socket_writes[] = {SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg};

bool is_among(std::span<const long> numbers, long number) {
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

std::optional<Timeout> socket_timeout(int pid, int fd, int option) {
    const int copy = copy_descriptor(pid, fd);
    timeval limit{};
    socklen_t size = sizeof limit;
    getsockopt(copy, SOL_SOCKET, option, &limit, &size);
    close(copy);
    const int64_t ns = limit.tv_sec * ns_per_second + limit.tv_usec * 1000;
    return ns > 0 ? std::optional(Timeout{ns, -EAGAIN}) : std::nullopt;
}

} // namespace

bool hide_interruption(int tid, long result) {
    // These calls and the socket calls are never restarted, according to signal(7). They have had no effect when they
    // fail with EINTR, so restarting them is safe.
    constexpr long waits[] = {epoll_wait_call, SYS_epoll_pwait, epoll_pwait2_call, SYS_rt_sigtimedwait,
                              SYS_semop,       SYS_semtimedop,  SYS_io_getevents,  SYS_io_uring_enter};
    auto registers = arch::Registers::of(tid);
    const long number = registers ? registers->interrupted_call() : -1;
    if (!is_among(waits, number) && !is_among(socket_reads, number) && !is_among(socket_writes, number))
        return false;
    registers->set_result(result);
    return registers->give_to(tid);
}

bool can_be_interrupted(int tid) {
    constexpr long restarted[] = {SYS_futex,           SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall,
                                  SYS_wait4,           SYS_waitid,    SYS_sched_yield,     SYS_rt_sigsuspend,
                                  SYS_rt_sigtimedwait, SYS_accept,    SYS_accept4,         SYS_read,
                                  pause_call,          SYS_exit};
    // The file begins with the call's number, unless the thread is running or outside a call.
    const ProcFile call(tid, "syscall");
    const auto number = parse_count(call.text().substr(0, call.text().find(' ')));
    return !number || is_among(restarted, static_cast<long>(*number));
}

std::optional<Timeout> timeout_of(int pid, const runtime::SystemCall& call, runtime::Memory& memory) {
    const auto& arguments = call.arguments;
    if (is_among(socket_reads, call.number) || is_among(socket_writes, call.number)) {
        return socket_timeout(pid, static_cast<int>(arguments[0]),
                              is_among(socket_reads, call.number) ? SO_RCVTIMEO : SO_SNDTIMEO);
    }
    if (call.number == epoll_pwait2_call || call.number == SYS_io_getevents) {
        const auto* limit = static_cast<const timespec*>(
            memory.view(arguments[call.number == SYS_io_getevents ? 4 : 3], sizeof(timespec)));
        return limit && limit->tv_sec < INT_MAX
                   ? std::optional(Timeout{limit->tv_sec * ns_per_second + limit->tv_nsec, 0})
                   : std::nullopt;
    }
    const bool is_epoll = call.number == SYS_epoll_pwait || call.number == epoll_wait_call;
    const auto ms = static_cast<int>(arguments[3]);
    return is_epoll && ms >= 0 ? std::optional(Timeout{int64_t{ms} * 1'000'000, 0}) : std::nullopt;
}

} // namespace iogauge::trap
