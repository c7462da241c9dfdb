#include "library/control/trap_helper.hpp"

#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "library/control/heap.hpp"
#include "library/loader/libc.hpp"
#include "library/loader/loaded_object.hpp"

#include <cerrno>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

namespace iogauge::control {
namespace {

constinit TrapHelper* helpers = nullptr;

class HelpersLocked {
public:
    HelpersLocked() { IOGAUGE_LIBC(pthread_mutex_lock)(&mutex); }
    ~HelpersLocked() { IOGAUGE_LIBC(pthread_mutex_unlock)(&mutex); }
    HelpersLocked(const HelpersLocked&) = delete;
    HelpersLocked& operator=(const HelpersLocked&) = delete;

private:
    static inline pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};

// The command is installed in a known place beside the library; in the build tree they share a folder.
bool find_command(std::span<char> command) {
    char folder[PATH_MAX];
    if (!IOGAUGE_LIBC(realpath)(own_path(), folder))
        return false;
    folder[std::string_view(folder).rfind('/')] = '\0';
    for (const char* place : {"/" IOGAUGE_BINDIR_FROM_LIBDIR "/iogauge", "/iogauge"}) {
        TextBuilder(command) << folder << place;
        if (kernel::call(SYS_faccessat, AT_FDCWD, command.data(), X_OK) == 0)
            return true;
    }
    return false;
}

// Reads up to a NUL, or the end.
void receive(int socket, std::span<char> text) {
    size_t length = 0;
    for (long got = 0; length + 1 < text.size() && (length == 0 || text[length - 1] != '\0'); length += got) {
        while ((got = kernel::call(SYS_recvfrom, socket, &text[length], text.size() - length - 1)) == -EINTR) {
        }
        if (got <= 0)
            break;
    }
    text[length] = '\0';
}

} // namespace

// The helper answers on its standard input, with its recording's path or its reason, and traps until that is closed.
bool TrapHelper::start(std::span<char> why_not) {
    char command[PATH_MAX];
    char pid[16];
    TextBuilder(pid) << static_cast<uint64_t>(pid_);
    int sockets[2] = {};
    if (!find_command(command) || kernel::call(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        TextBuilder(why_not) << "the iogauge command, which traps it, is not installed beside the library";
        return false;
    }
    const char* const arguments[] = {command, "attach", pid, "--serve", nullptr};
    char* const no_variables[] = {nullptr};
    posix_spawn_file_actions_t actions;
    IOGAUGE_LIBC(posix_spawn_file_actions_init)(&actions);
    IOGAUGE_LIBC(posix_spawn_file_actions_adddup2)(&actions, sockets[1], STDIN_FILENO);
    pid_t helper = 0;
    const int error =
        IOGAUGE_LIBC(posix_spawn)(&helper, command, &actions, nullptr, const_cast<char**>(arguments), no_variables);
    IOGAUGE_LIBC(posix_spawn_file_actions_destroy)(&actions);
    kernel::call(SYS_close, sockets[1]);
    socket_ = sockets[0];
    // The helper forks and leaves at once, so that the program's own `wait` never meets it.
    while (error == 0 && kernel::call(SYS_wait4, helper, nullptr, 0, nullptr) == -EINTR) {
    }
    receive(socket_, answer_);
    if (answer_[0] == '/')
        return true;
    TextBuilder(why_not) << (answer_[0] == '\0' ? "the helper that traps it failed" : answer_);
    stop();
    return false;
}

void TrapHelper::stop() const {
    if (owner_ == kernel::process_id()) {
        char nothing[2];
        kernel::call(SYS_shutdown, socket_, SHUT_WR);
        receive(socket_, nothing);
    }
    kernel::call(SYS_close, socket_);
}

TrapHelper* TrapHelper::find(int pid) {
    TrapHelper* helper = helpers;
    while (helper && helper->pid_ != pid)
        helper = helper->next_;
    return helper;
}

bool TrapHelper::exists(int pid) {
    const HelpersLocked locked;
    return find(pid) != nullptr;
}

TrapHelper* TrapHelper::acquire(int pid, std::span<char> why_not) {
    const HelpersLocked locked;
    TrapHelper* helper = find(pid);
    if (!helper) {
        if (!(helper = create<TrapHelper>())) {
            TextBuilder(why_not) << "out of memory";
            return nullptr;
        }
        helper->pid_ = pid;
        helper->owner_ = kernel::process_id();
        if (!helper->start(why_not)) {
            destroy(helper);
            return nullptr;
        }
        helper->next_ = std::exchange(helpers, helper);
    }
    ++helper->users_;
    return helper;
}

void TrapHelper::release() {
    const HelpersLocked locked;
    if (--users_ != 0)
        return;
    stop();
    TrapHelper** link = &helpers;
    while (*link != this)
        link = &(*link)->next_;
    *link = next_;
    destroy(this);
}

} // namespace iogauge::control
