#include "command/launch/signal_witness.hpp"

#include "command/launch/terminal.hpp"
#include "core/base/proc.hpp"

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <sys/prctl.h>
#include <unistd.h>
#include <utility>

namespace iogauge::cli {
namespace {

// Returns the letter that ps shows, or '?'.
char state_of(int pid) {
    const ProcFile file(pid, "stat");
    const size_t name_end = file.text().rfind(") ");
    return name_end != std::string_view::npos && name_end + 2 < file.text().size() ? file.text()[name_end + 2] : '?';
}

bool has_stopped_descendant(int pid) {
    const std::string name = "task/" + std::to_string(pid) + "/children";
    std::istringstream children(std::string(ProcFile(pid, name).text()));
    for (int child = 0; children >> child;)
        if (const char state = state_of(child); state == 'T' || has_stopped_descendant(child))
            return true;
    return false;
}

// In a new pid namespace, /proc may still show the processes of the old one.
bool proc_shows_own_namespace() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(getpid());
}

bool take_signal(int signal, bool patient, int parent) {
    const timespec patience{0, patient ? 20'000'000 : 0};
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    siginfo_t info{};
    return sigtimedwait(&only, &info, &patience) == signal && !(info.si_code == SI_USER && info.si_pid == parent);
}

// Keeps `iogauge run` and its command stopped or running together. Only a process's parent is told when it stops or
// goes on, so the witness has to look.
struct StopWatcher {
    int parent;
    int command = 0;
    bool parent_stopped_itself = false;
    bool stopped_command = false;

    void look(const Pipe& requests) {
        // Nobody tells `iogauge run` when the command's own child is stopped for using the terminal.
        if (is_owed_terminal(parent, command) && state_of(parent) != 'T' && has_stopped_descendant(command))
            lend_terminal(command);
        // The parent announces a stop of its own beforehand, so a waiting request may explain the state.
        const char state = state_of(parent);
        if ((state != 'T' && !parent_stopped_itself) || requests.is_ready(0))
            return;
        const char command_state = state_of(command);
        if (parent_stopped_itself) {
            if (command_state != 'T' && command_state != 't')
                kill(parent, SIGCONT);
        } else if (!std::exchange(stopped_command, true)) {
            kill(command, SIGSTOP);
        } else if (command_state == 'Z' && ProcFile(command, "status").number("Threads") == 1) {
            kill(parent, SIGCONT);
        }
    }
};

} // namespace

void SignalWitness::start() {
    const int parent = getpid();
    pid_ = fork();
    if (pid_ == 0)
        serve(parent);
    answers_.close_writer();
}

void SignalWitness::serve(int parent) const {
    // It takes another name, or `pkill iogauge` would look like a signal to the group.
    prctl(PR_SET_NAME, "signal-witness");
    if (proc_shows_own_namespace())
        std::memset(program_invocation_name, 0, ProcFile(getpid(), "cmdline").text().size());
    close_all_descriptors_but({requests_.reader(), answers_.writer()});
    const int interval_ms = proc_shows_own_namespace() ? 100 : -1;
    for (StopWatcher watcher{parent};;) {
        if (!requests_.is_ready(watcher.command != 0 ? interval_ms : -1)) {
            watcher.look(requests_);
            continue;
        }
        const auto request = static_cast<Request>(requests_.receive(0));
        const int value = requests_.receive(-1);
        if (value < 0) {
            // If the command is still watched, the parent was killed. The kernel then kills the command too, unless
            // the command has changed its user or group.
            if (watcher.command != 0)
                kill(watcher.command, SIGKILL);
            _exit(0);
        }
        if (request == Request::watch) {
            watcher.command = value;
        } else if (request == Request::own_stop) {
            watcher.parent_stopped_itself = value != 0;
        } else {
            // The witness's SIGSTOP may have come after the group's SIGCONT, so the command needs one more.
            const bool is_owed = value == SIGCONT && std::exchange(watcher.stopped_command, false);
            answers_.send(take_signal(value, request == Request::ask_patiently, parent) && !is_owed ? 1 : 0);
        }
    }
}

void SignalWitness::send(Request request, int value) const {
    if (pid_ <= 0)
        return;
    requests_.send(static_cast<int>(request));
    requests_.send(value);
}

void SignalWitness::dismiss() {
    dismiss_helper(std::exchange(pid_, 0), requests_);
}

void SignalWitness::watch(int command) const {
    send(Request::watch, command);
}

void SignalWitness::note_own_stop(bool stopped) const {
    send(Request::own_stop, stopped ? 1 : 0);
}

bool SignalWitness::also_got(int signal, bool patient) const {
    if (pid_ <= 0)
        return false;
    while (answers_.receive(-1, 0) >= 0) { // This answer came too late for its question.
    }
    send(patient ? Request::ask_patiently : Request::ask, signal);
    // SIGSTOP to the group stops the witness too, and the SIGCONT after it may have come to this process alone.
    constexpr int usual_ms = 50;
    constexpr int longest_ms = 2000;
    if (!answers_.is_ready(usual_ms) && state_of(pid_) == 'T')
        kill(pid_, SIGCONT);
    return answers_.receive(0, longest_ms) != 0;
}

} // namespace iogauge::cli
