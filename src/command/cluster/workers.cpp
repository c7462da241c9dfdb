#include "command/cluster/workers.hpp"

#include "command/launch/pipe.hpp"
#include "core/base/clock.hpp"

#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <grp.h>
#include <iostream>
#include <list>
#include <poll.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::cluster {
namespace {

// A worker that has thrown exits with this status. Its output then ends in a NUL and the message.
constexpr int has_thrown = 99;

[[noreturn]] void work_and_exit(int output, const std::function<int()>& work) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A worker that hangs in the kernel must not keep the pipes of an epilog open.
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    for (const int fd : cli::open_descriptors())
        if (fd > STDERR_FILENO)
            close(fd);
    int status = has_thrown;
    try {
        status = work();
    } catch (const std::exception& error) {
        std::cout << '\0' << error.what();
    }
    std::cout.flush();
    _exit(status);
}

class Worker {
public:
    Worker(size_t number, double seconds, const std::function<int(size_t)>& work)
        : number_(number), deadline_ns_(clock_ns(CLOCK_MONOTONIC) + static_cast<int64_t>(seconds * ns_per_second)) {
        std::cout.flush();
        if ((pid_ = fork()) < 0)
            throw std::system_error(errno, std::generic_category(), "cannot start a process");
        if (pid_ == 0)
            work_and_exit(pipe_.writer(), [&] { return work(number); });
        pipe_.close_writer();
    }

    [[nodiscard]] size_t number() const { return number_; }
    [[nodiscard]] int reader() const { return pipe_.reader(); }
    [[nodiscard]] int64_t deadline_ns() const { return deadline_ns_; }

    // Takes what has arrived, and returns the result once the worker has ended.
    std::optional<WorkResult> advance() {
        constexpr size_t most_output = 64 << 20;
        while (pipe_.is_ready(0)) {
            std::array<char, 1 << 16> piece; // NOLINT(cppcoreguidelines-pro-type-member-init): `read` fills it
            const ssize_t size = read(reader(), piece.data(), piece.size());
            if (size <= 0)
                return finish();
            if (output_.append(piece.data(), size).size() > most_output)
                return give_up("its result is too large");
        }
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns_)
            return give_up("the time limit was reached");
        return std::nullopt;
    }

private:
    WorkResult finish() {
        int status = 0;
        waitpid(pid_, &status, 0);
        if (WIFSIGNALED(status))
            return {std::move(output_), 1, fmt::format("its process was killed: {}", strsignal(WTERMSIG(status)))};
        if (const size_t end = output_.rfind('\0'); WEXITSTATUS(status) == has_thrown && end != std::string::npos)
            return {output_.substr(0, end), 1, output_.substr(end + 1)};
        return {std::move(output_), WEXITSTATUS(status)};
    }

    // It is not waited for, because a process that waits for a file server may not die.
    WorkResult give_up(const char* reason) {
        kill(pid_, SIGKILL);
        return {std::move(output_), 1, reason, clock_ns(CLOCK_MONOTONIC) >= deadline_ns_};
    }

    size_t number_;
    int64_t deadline_ns_;
    cli::Pipe pipe_;
    pid_t pid_ = 0;
    std::string output_;
};

void await_any(const std::list<Worker>& workers) {
    std::vector<pollfd> waited_on;
    int64_t wait_ns = ns_per_second;
    for (const Worker& worker : workers) {
        waited_on.push_back({worker.reader(), POLLIN, 0});
        wait_ns = std::clamp<int64_t>(worker.deadline_ns() - clock_ns(CLOCK_MONOTONIC), 0, wait_ns);
    }
    poll(waited_on.data(), waited_on.size(), static_cast<int>(wait_ns / 1'000'000) + 1);
}

} // namespace

void run_in_workers(size_t count, size_t at_once, double seconds_each, const std::function<int(size_t)>& work,
                    const std::function<void(size_t, const WorkResult&)>& done) {
    std::signal(SIGCHLD, SIG_DFL);
    std::list<Worker> workers;
    for (size_t next = 0; next < count || !workers.empty();) {
        while (next < count && workers.size() < at_once)
            workers.emplace_back(next++, seconds_each, work);
        await_any(workers);
        workers.remove_if([&](Worker& worker) {
            const auto result = worker.advance();
            if (result)
                done(worker.number(), *result);
            return result.has_value();
        });
    }
}

void become(uid_t user, std::optional<gid_t> group) {
    if (user == geteuid())
        return;
    const passwd* account = group ? nullptr : getpwuid(user);
    if (!group && !account)
        throw std::runtime_error(fmt::format("there is no user {}", user));
    const gid_t first = group ? *group : account->pw_gid;
    if ((group ? setgroups(1, &first) : initgroups(account->pw_name, first)) != 0 || setgid(first) != 0 ||
        setuid(user) != 0)
        throw std::runtime_error(fmt::format("cannot become user {}: {}", user, std::strerror(errno)));
    prctl(PR_SET_PDEATHSIG, SIGKILL); // A change of user has cleared it.
}

} // namespace iogauge::cluster
