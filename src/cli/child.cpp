#include "cli/child.hpp"

#include "base/clock.hpp"
#include "base/job_place.hpp"
#include "base/proc.hpp"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>
#include <optional>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace iogauge::cli {
namespace {

bool holds_terminal(int child) {
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    const int foreground = tcgetpgrp(terminal);
    close(terminal);
    return foreground > 0 && (foreground == getpgrp() || foreground == getpgid(child));
}

std::vector<int> open_descriptors() {
    std::vector<int> open;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        open.push_back(std::stoi(entry.path().filename()));
    return open;
}

// So that the other end of a pipe sees it close when the child closes it. Standard error stays, for the summary.
void release_inherited_descriptors() {
    const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int fd : open_descriptors())
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup2(nowhere, fd);
    close(nowhere);
}

} // namespace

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

void Pipe::send(int value) const {
    [[maybe_unused]] const ssize_t written = write(ends_[1], &value, sizeof value);
}

int Pipe::receive(int otherwise, int timeout_ms) const {
    pollfd readable{ends_[0], POLLIN, 0};
    int value = 0;
    const bool arrived =
        TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) == 1 && read(ends_[0], &value, sizeof value) == sizeof value;
    return arrived ? value : otherwise;
}

void close_all_descriptors_but(std::initializer_list<int> kept) {
    for (const int fd : open_descriptors())
        if (std::find(kept.begin(), kept.end(), fd) == kept.end())
            close(fd);
}

void SignalWitness::start() {
    pid_ = fork();
    if (pid_ != 0) {
        answers_.close_writer();
        return;
    }
    // Under another name, or `pkill iogauge` would look like a signal to the group.
    prctl(PR_SET_NAME, "signal-witness");
    const ProcFile command_line(getpid(), "cmdline");
    std::memset(program_invocation_name, 0, command_line.text().size());
    close_all_descriptors_but({questions_.reader(), answers_.writer()});
    while (const int signal = questions_.receive(0)) {
        // Some launchers signal a job's processes one by one.
        constexpr timespec patience{0, 20'000'000};
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, signal);
        answers_.send(sigtimedwait(&only, nullptr, &patience) == signal ? 1 : 0);
    }
    _exit(0);
}

bool SignalWitness::also_got(int signal) const {
    constexpr int patience_ms = 2000;
    questions_.send(signal);
    return answers_.receive(0, patience_ms) != 0;
}

Child::Child() {
    // The stop signals keep their default, so that the shell sees the whole job stop.
    sigfillset(&passed_on_);
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGKILL, SIGSTOP})
        sigdelset(&passed_on_, signal);
    sigprocmask(SIG_BLOCK, &passed_on_, &original_mask_);
    // Were it ignored, the child's status would be thrown away.
    struct sigaction default_action {};
    sigaction(SIGCHLD, &default_action, &original_child_action_);
    witness_.start();
}

void Child::become(const std::vector<std::string>& command, const std::function<int()>& prepare,
                   const Pipe& failure) const {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command)
        arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    const int error = prepare();
    if (error == 0) {
        sigaction(SIGCHLD, &original_child_action_, nullptr);
        sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
        execvp(arguments[0], arguments.data());
    }
    failure.send(error == 0 ? errno : -error);
    _exit(1);
}

void Child::start(const std::vector<std::string>& command, const std::function<int()>& prepare) {
    // Orphans come here instead of to init, so that their I/O is in the kernel's account of this process.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Pipe failure;
    pid_ = fork();
    if (pid_ < 0)
        throw CannotStart(fmt::format("cannot start a process: {}", std::strerror(errno)), 1);
    if (pid_ == 0)
        become(command, prepare, failure);
    failure.close_writer();
    const int error = failure.receive(0);
    if (error == 0) {
        release_inherited_descriptors();
        return;
    }
    waitpid(pid_, nullptr, 0);
    if (error < 0)
        throw CannotStart(fmt::format("cannot trap system calls: {}; ptrace or seccomp is forbidden here, or this "
                                      "process is traced already; run without --trap",
                                      std::strerror(-error)),
                          1);
    const bool searched = error == ENOENT && command.front().find('/') == std::string::npos;
    throw CannotStart(
        fmt::format("cannot run '{}': {}", command.front(), searched ? "command not found" : std::strerror(error)),
        error == ENOENT ? 127 : 126);
}

int Child::wait(double seconds, const std::function<void(bool warned)>& checkpoint) {
    int64_t due_ns = clock_ns(CLOCK_MONOTONIC);
    for (std::optional<int> ended;;) {
        int status = 0;
        while (const int pid = std::max(waitpid(-1, &status, WNOHANG | WUNTRACED), 0)) {
            if (pid == pid_ && !WIFSTOPPED(status))
                ended = status;
            else if (pid == pid_ && holds_terminal(pid_))
                std::raise(WSTOPSIG(status)); // or the shell would never take its terminal back
        }
        if (ended)
            return *ended;
        if (checkpoint && clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            checkpoint(due_ns == 0);
            due_ns = clock_ns(CLOCK_MONOTONIC) + static_cast<int64_t>(seconds * ns_per_second);
        }
        const int64_t left_ns = std::max<int64_t>(due_ns - clock_ns(CLOCK_MONOTONIC), 0);
        const timespec left{left_ns / ns_per_second, left_ns % ns_per_second};
        siginfo_t info{};
        if (sigtimedwait(&passed_on_, &info, checkpoint ? &left : nullptr) < 0 || info.si_signo == SIGCHLD)
            continue;
        // What the terminal sends to the group is not for a child that has left it.
        const bool from_child = info.si_code <= SI_USER && (info.si_pid == pid_ || info.si_pid == getpid());
        const bool to_the_group = witness_.also_got(info.si_signo);
        if (!from_child && (!to_the_group || (info.si_code <= SI_USER && getpgid(pid_) != getpgrp())))
            kill(pid_, info.si_signo);
        if (info.si_signo == SIGTERM || info.si_signo == SIGINT || info.si_signo == SIGHUP)
            due_ns = 0;
    }
}

bool Child::has_survivors() const {
    std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
    for (int pid = 0; children >> pid;)
        if (std::string name; pid != witness_.pid() &&
                              std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), name) &&
                              !is_job_launcher(name))
            return true;
    return false;
}

int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    const int fatal = WTERMSIG(status);
    const rlimit no_core{0, 0}; // it would overwrite the child's
    setrlimit(RLIMIT_CORE, &no_core);
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(fatal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, fatal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    std::raise(fatal);
    return 128 + fatal;
}

} // namespace iogauge::cli
