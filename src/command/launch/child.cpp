#include "command/launch/child.hpp"

#include "command/launch/terminal.hpp"
#include "core/base/clock.hpp"
#include "core/base/job_place.hpp"
#include "core/base/kernel.hpp"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace iogauge::cli {
namespace {

bool is_stop_signal(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool is_pending(int signal) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, signal) == 1;
}

// SIGCONT makes the kernel discard a stop signal that still waits, and the reverse.
bool is_overtaken(int signal) {
    if (signal == SIGCONT)
        return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
    return is_stop_signal(signal) && is_pending(SIGCONT);
}

void send_like(const siginfo_t& info, int pid) {
    if (info.si_code == SI_QUEUE) // This keeps the signal's value and its sender.
        kernel::call(SYS_rt_sigqueueinfo, pid, info.si_signo, &info);
    else
        kill(pid, info.si_signo);
}

// Lets the signal do to this process what it does by default.
void suffer(int signal) {
    struct sigaction default_action {};
    struct sigaction previous {};
    sigaction(signal, &default_action, &previous);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
    sigaction(signal, &previous, nullptr);
}

// So that the other end of a pipe sees it close when the child closes it. Standard error stays, for the summary.
void release_inherited_descriptors() {
    const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int fd : open_descriptors())
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup2(nowhere, fd);
    close(nowhere);
}

CannotStart cannot_run(const std::vector<std::string>& command, int error) {
    const bool searched = error == ENOENT && command.front().find('/') == std::string::npos;
    return {fmt::format("cannot run '{}': {}", command.front(), searched ? "command not found" : std::strerror(error)),
            error == ENOENT ? 127 : 126};
}

// Returns only if it fails, with an errno value.
int exec_command(const std::vector<std::string>& command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command)
        arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    return errno;
}

} // namespace

void become_command(const std::vector<std::string>& command) {
    throw cannot_run(command, exec_command(command));
}

Child::Child() {
    sigfillset(&passed_on_);
    sigprocmask(SIG_BLOCK, &passed_on_, &original_mask_);
    // Were it ignored, the child's status would be thrown away.
    struct sigaction default_action {};
    sigaction(SIGCHLD, &default_action, &original_child_action_);
    witness_.start();
}

// Timers, and signals that wait while they are blocked, outlast an exec but not a fork. They are the command's.
Child::Inheritance Child::take_inheritance() const {
    Inheritance inheritance;
    for (int timer = 0; timer < std::ssize(inheritance.timers); ++timer) {
        const itimerval off{};
        setitimer(static_cast<__itimer_which>(timer), &off, &inheritance.timers[timer]);
    }
    const timespec no_wait{};
    for (int signal = 0; (signal = sigtimedwait(&original_mask_, nullptr, &no_wait)) > 0;)
        inheritance.signals.push_back(signal);
    return inheritance;
}

void Child::Inheritance::pass_to_own_process() const {
    for (int timer = 0; timer < std::ssize(timers); ++timer)
        setitimer(static_cast<__itimer_which>(timer), &timers[timer], nullptr);
    for (const int signal : signals)
        kill(getpid(), signal);
}

// Returns only if it fails, with an errno value.
int Child::execute(const std::vector<std::string>& command) const {
    sigaction(SIGCHLD, &original_child_action_, nullptr);
    if (inheritance_)
        inheritance_->pass_to_own_process();
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    return exec_command(command);
}

void Child::take_place_of_launcher(const std::vector<std::string>& command) {
    witness_.dismiss();
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    throw cannot_run(command, execute(command));
}

void Child::start(const std::vector<std::string>& command, const std::function<int()>& prepare) {
    // Orphans come here instead of to init, so that their I/O is in the kernel's account of this process.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Pipe failure;
    const int parent = getpid();
    if (!inheritance_)
        inheritance_ = take_inheritance();
    pid_ = fork();
    if (pid_ < 0)
        throw CannotStart(fmt::format("cannot start a process: {}", std::strerror(errno)), 1);
    if (pid_ == 0) {
        // Whoever kills `iogauge run` takes it for the program, and must not leave the real one behind.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(1);
        const int error = prepare();
        failure.send(error == 0 ? execute(command) : -error);
        _exit(1);
    }
    failure.close_writer();
    const int error = failure.receive(0);
    if (error == 0) {
        witness_.watch(pid_);
        release_inherited_descriptors();
        return;
    }
    waitpid(pid_, nullptr, 0);
    if (error < 0)
        throw CannotPrepare(-error);
    throw cannot_run(command, error);
}

void Child::collect_statuses() {
    int status = 0;
    rusage usage{};
    while (const int pid = std::max(wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage), 0)) {
        const bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (pid == witness_.pid() && has_ended)
            witness_.forget();
        else if (has_ended && on_end)
            on_end(recording::ChildEnd::of(pid, status, recording::Usage::of(usage)));
        if (pid != pid_)
            continue;
        stop_signal_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        owes_stop_ = stop_signal_ != 0;
        if (has_ended) {
            end_status_ = status;
            witness_.watch(0);
        }
    }
}

void Child::pass_on(const siginfo_t& info) const {
    const int signal = info.si_signo;
    const bool from_process = info.si_code <= SI_USER;
    const int sender = from_process ? info.si_pid : -1;
    if ((signal == SIGCHLD && !from_process) || sender == getpid() || (end_status_ && sender != pid_))
        return;
    const bool from_witness = sender > 0 && sender == witness_.pid();
    // sigqueue cannot address a group. Real-time signals queue up, so a moment's wait for each would add up.
    const bool patient = !from_witness && (signal < SIGRTMIN || !is_pending(signal));
    const bool to_the_group = info.si_code != SI_QUEUE && witness_.also_got(signal, patient);
    if (from_witness || is_overtaken(signal))
        return;
    if (sender == pid_) {
        // The child meant the parent that it would have had without this process.
        if (!to_the_group && getppid() > 0)
            send_like(info, getppid());
    } else if (!to_the_group) {
        send_like(info, pid_);
    } else if (const int group = getpgid(pid_); group != getpgrp()) {
        // A child that made a group of its own would have led this group instead, if this process leads it. Otherwise
        // what the terminal sends to the group is not for a child that has left it.
        if (group == pid_ && getpgrp() == getpid())
            kill(-group, signal);
        else if (from_process)
            kill(pid_, signal);
    }
}

// Whoever waits for this process, such as a shell, must see it stop when the program does, and only then.
void Child::stop_like_child() {
    owes_stop_ = false;
    if ((stop_signal_ == SIGTTIN || stop_signal_ == SIGTTOU) && is_owed_terminal(getpid(), pid_))
        return lend_terminal(pid_);
    const int foreground = foreground_group();
    witness_.note_own_stop(true);
    suffer(stop_signal_);
    witness_.note_own_stop(false);
    // A shell's `fg` gives the terminal to this process's group, whichever had it before.
    if (foreground > 0 && foreground == getpgid(pid_))
        give_terminal_to(foreground);
}

int Child::wait(double seconds, const std::function<void(bool warned)>& checkpoint) {
    for (int64_t due_ns = clock_ns(CLOCK_MONOTONIC);;) {
        collect_statuses();
        if (checkpoint && !end_status_ && clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            checkpoint(due_ns == 0);
            due_ns = clock_ns(CLOCK_MONOTONIC) + static_cast<int64_t>(seconds * ns_per_second);
        }
        // Signals that wait are passed on before this process stops or ends, since one may continue the child.
        const bool only_pending = end_status_ || owes_stop_;
        const int64_t left_ns = only_pending ? 0 : std::max<int64_t>(due_ns - clock_ns(CLOCK_MONOTONIC), 0);
        const timespec left{left_ns / ns_per_second, left_ns % ns_per_second};
        siginfo_t info{};
        if (sigtimedwait(&passed_on_, &info, checkpoint || only_pending ? &left : nullptr) > 0) {
            pass_on(info);
            owes_stop_ = owes_stop_ || (stop_signal_ != 0 && is_stop_signal(info.si_signo));
            if (info.si_signo == SIGTERM || info.si_signo == SIGINT || info.si_signo == SIGHUP)
                due_ns = 0;
        } else if (end_status_) {
            return *end_status_;
        } else if (owes_stop_) {
            stop_like_child();
        }
    }
}

std::vector<int> Child::survivors(int helper) const {
    std::vector<int> pids;
    std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
    for (int pid = 0; children >> pid;) {
        // The name in `comm` would be that of a script, which is never an MPI's daemon.
        std::error_code ignored;
        const std::string program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
        if (pid != witness_.pid() && pid != helper && !is_job_launcher(program))
            pids.push_back(pid);
    }
    return pids;
}

void Child::await_dying_orphans(int helper) {
    constexpr int lowest_status_for_a_kill = 124; // as `timeout` and shells give
    const bool was_killed = !WIFEXITED(*end_status_) || WEXITSTATUS(*end_status_) >= lowest_status_for_a_kill;
    for (int milliseconds = 0; was_killed && milliseconds < 100 && !survivors(helper).empty(); ++milliseconds) {
        usleep(1000);
        collect_statuses();
    }
}

int Child::end_like(int status) {
    witness_.dismiss();
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    const int fatal = WTERMSIG(status);
    const rlimit no_core{0, 0}; // it would overwrite the child's
    setrlimit(RLIMIT_CORE, &no_core);
    prctl(PR_SET_DUMPABLE, 0);
    suffer(fatal);
    return 128 + fatal;
}

} // namespace iogauge::cli
