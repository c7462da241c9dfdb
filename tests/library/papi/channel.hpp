// Sockets, and calls that wait on them.
#pragma once

#include "library/papi/event_set.hpp"

#include <csignal>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace iogauge::test {

using Work = std::function<void()>;

struct Channel {
    Descriptor near;
    Descriptor far;
};

inline Channel sockets() {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

inline void fill(int socket) {
    while (send(socket, scratch(), 4096, MSG_DONTWAIT) > 0) {
    }
}

inline void drain(int socket) {
    while (recv(socket, scratch(), 1 << 20, MSG_DONTWAIT) > 0) {
    }
}

constexpr std::chrono::microseconds delay{20'000};

// Makes `call`. Once that has waited in the kernel for `delay`, another thread runs `release`.
inline void blocking(const Work& call, const Work& release) {
    const std::jthread releaser([&, caller = gettid()] {
        eventually([&] {
            return std::ranges::any_of(std::array{SYS_read, SYS_write, SYS_recvfrom, SYS_sendto},
                                       [&](long number) { return is_in_system_call(caller, number); });
        });
        std::this_thread::sleep_for(delay);
        release();
    });
    call();
}

inline void interrupted(const Work& call) {
    struct sigaction without_restart {};
    without_restart.sa_handler = [](int) {};
    sigaction(SIGUSR1, &without_restart, nullptr);
    blocking(call, [caller = pthread_self()] { pthread_kill(caller, SIGUSR1); });
}

} // namespace iogauge::test
