#include "library/intercept/descriptors.hpp"

#include "library/runtime/own_memory.hpp"

#include <poll.h>

namespace iogauge::intercept {
namespace {

using runtime::OwnMemory;

bool would_wait(const runtime::SystemCall& call) {
    const auto fd = static_cast<int>(call.arguments[0]);
    switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
        return is_not_ready(fd, reading);
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
        return is_not_ready(fd, writing);
    default:
        return false;
    }
}

} // namespace

bool is_not_ready(int fd, Direction direction) {
    pollfd entry{fd, static_cast<short>(direction == reading ? POLLIN : POLLOUT), 0};
    timespec no_wait{};
    return fd >= 0 && kernel::call(SYS_ppoll, &entry, 1, &no_wait) == 0;
}

void begin_own_system_call(Thread& thread, runtime::SystemCall& system_call) {
    system_call.not_ready = monitor.probe_users != 0 && would_wait(system_call);
    system_call.outcome.time.start = start_clock();
    OwnMemory own_memory;
    runtime::begin_system_call(thread, system_call, own_memory);
}

void end_own_system_call(Thread& thread, runtime::SystemCall& system_call, int64_t result, const void* caller) {
    system_call.outcome = outcome_since(system_call.outcome.time.start, result);
    OwnMemory own_memory;
    runtime::record_system_call(thread, system_call, own_memory);
    thread.finish_call(caller);
}

} // namespace iogauge::intercept
