#include "command/launch/pipe.hpp"

#include "core/base/kernel.hpp"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace iogauge::cli {

Pipe::Pipe() {
    if (pipe2(ends_, O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot create a pipe");
}

Pipe::~Pipe() {
    close(ends_[0]);
    close_writer();
}

void Pipe::close_writer() {
    if (ends_[1] >= 0)
        close(std::exchange(ends_[1], -1));
}

// The pipes are used without libc, so that the library of an outer `iogauge run` does not count these messages.
void Pipe::send(int value) const {
    kernel::call(SYS_write, ends_[1], &value, sizeof value);
}

bool Pipe::is_ready(int timeout_ms) const {
    pollfd readable{ends_[0], POLLIN, 0};
    return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) == 1;
}

int Pipe::receive(int otherwise, int timeout_ms) const {
    int value = 0;
    const bool arrived = is_ready(timeout_ms) && kernel::call(SYS_read, ends_[0], &value, sizeof value) == sizeof value;
    return arrived ? value : otherwise;
}

std::vector<int> open_descriptors() {
    std::vector<int> open;
    std::error_code unmounted;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unmounted))
        open.push_back(std::stoi(entry.path().filename()));
    // Without /proc, every number that a program is likely to inherit has to be tried.
    for (int fd = 0; unmounted && fd < FD_SETSIZE; ++fd)
        open.push_back(fd);
    return open;
}

void close_all_descriptors_but(std::initializer_list<int> kept) {
    for (const int fd : open_descriptors())
        if (std::find(kept.begin(), kept.end(), fd) == kept.end())
            close(fd);
}

void dismiss_helper(int pid, Pipe& requests) {
    // While SIGCHLD is ignored, the kernel reaps the helper itself, and adds its reads to nobody's account. An outer
    // `iogauge run` would take them for I/O that bypassed its library. waitpid still returns only once it is gone.
    const auto previous = std::signal(SIGCHLD, SIG_IGN);
    requests.close_writer();
    if (pid > 0 && waitpid(pid, nullptr, WNOHANG) == 0) {
        kill(pid, SIGCONT); // A stopped helper would never see the pipe's end.
        waitpid(pid, nullptr, 0);
    }
    std::signal(SIGCHLD, previous);
}

} // namespace iogauge::cli
