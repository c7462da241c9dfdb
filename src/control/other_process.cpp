#include "control/other_process.hpp"

#include "base/loaded_object.hpp"
#include "base/proc.hpp"
#include "base/text.hpp"
#include "control/selection.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

namespace iogauge::control {
namespace {

using recording::Ending;
using recording::Source;

// The command is installed in a known place beside the library; in the build tree they share a folder.
bool find_command(std::span<char> command) {
    char folder[PATH_MAX];
    const auto library = own_object();
    if (!library || !realpath(library->path(), folder))
        return false;
    *std::strrchr(folder, '/') = '\0';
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

bool is_in_kernel_account(const Event& event) {
    const std::string_view name = event.name;
    return name == "READ_BYTES" || name == "WRITE_BYTES" || name == "READ_CALLS" || name == "WRITE_CALLS";
}

} // namespace

// A forked child also maps its ancestors' recordings, and a tracer those of all its tracees.
bool OtherProcess::find_recording(int holder) {
    const ProcFile maps(holder, "maps");
    for (std::string_view rest = maps.text(); !rest.empty();) {
        std::string_view path = take_line(rest);
        path.remove_prefix(std::min(path.find('/'), path.size()));
        if (!path.ends_with(recording::file_suffix) || store().observe(path) != 0)
            continue;
        const recording::ThreadRecord* thread = nullptr;
        if (header().pid == pid_ && header().source != Source::launcher && load(header().ending) == Ending::unknown &&
            (tid_ == 0 || slot_of_thread(store(), tid_, &thread) != 0))
            return true;
        store().close();
    }
    return false;
}

// The helper answers on its standard input, with its recording's path or its reason, and traps until that is closed.
bool OtherProcess::start_helper() {
    char text[PATH_MAX];
    char pid[16];
    TextBuilder(pid) << static_cast<uint64_t>(pid_);
    int sockets[2] = {};
    if (!find_command(text) || kernel::call(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        TextBuilder(why_not_trapped_) << "the iogauge command, which traps it, is not installed beside the library";
        return false;
    }
    const char* const arguments[] = {text, "attach", pid, "--serve", nullptr};
    char* const no_variables[] = {nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
    pid_t helper = 0;
    const int error = posix_spawn(&helper, text, &actions, nullptr, const_cast<char**>(arguments), no_variables);
    posix_spawn_file_actions_destroy(&actions);
    kernel::call(SYS_close, sockets[1]);
    helper_socket_ = sockets[0];
    helper_owner_ = kernel::process_id();
    // The helper forks and leaves at once, so that the program's own `wait` never meets it.
    while (error == 0 && kernel::call(SYS_wait4, helper, nullptr, 0, nullptr) == -EINTR) {
    }
    receive(helper_socket_, text);
    if (text[0] == '/' && store().observe(text) == 0)
        return true;
    TextBuilder(why_not_trapped_) << (text[0] == '\0' || text[0] == '/' ? "the helper that traps it failed" : text);
    close();
    return false;
}

bool OtherProcess::open(Problem& problem) {
    if (store().is_open())
        return true;
    const ProcFile status(pid_, "status");
    if (status.error() != 0) {
        TextBuilder(problem) << "there is no process " << static_cast<uint64_t>(pid_);
        return false;
    }
    pid_ = static_cast<int>(status.number("Tgid").value_or(pid_));
    const auto tracer = static_cast<int>(status.number("TracerPid").value_or(0));
    if (find_recording(pid_) || (tracer != 0 && find_recording(tracer)) || start_helper())
        return true;
    from_proc_ = ProcFile(pid_, "io").error() == 0 && store().create_anonymous({.program = {}}) == 0;
    if (!from_proc_)
        TextBuilder(problem) << why_not_trapped_;
    return from_proc_;
}

void OtherProcess::close() {
    store().close();
    from_proc_ = false;
    if (helper_socket_ < 0)
        return;
    // Waiting for the helper's end means that the process can be traced again at once.
    if (helper_owner_ == kernel::process_id()) {
        char nothing[2];
        kernel::call(SYS_shutdown, helper_socket_, SHUT_WR);
        receive(helper_socket_, nothing);
    }
    kernel::call(SYS_close, helper_socket_);
    helper_socket_ = -1;
}

bool OtherProcess::can_give(const Event& event, Problem& problem) const {
    TextBuilder text(problem);
    text << event.name << " cannot be read from process " << static_cast<uint64_t>(pid_) << ": ";
    if (from_proc_) {
        text << why_not_trapped_ << "; without that, only READ_BYTES, WRITE_BYTES, READ_CALLS and WRITE_CALLS work";
        return is_in_kernel_account(event);
    }
    if ((event.needs & needs_probe) != 0)
        text << "only a process itself can tell whether a call would block; add the event there";
    else if ((event.needs & needs_clock) != 0 && header().level < Level::time)
        text << "it is recorded without times; run it with --level time";
    else if (event.family >= Family::stdio && header().source != Source::replacement)
        text << "trapping sees system calls, not streams or MPI; use the POSIX_ events, or start it with iogauge run";
    else
        return true;
    return false;
}

void OtherProcess::refresh() {
    if (!from_proc_)
        return;
    char name[32];
    if (tid_ != 0)
        TextBuilder(name) << "task/" << static_cast<uint64_t>(tid_) << "/io";
    else
        TextBuilder(name) << "io";
    // After the process has gone, its last values stand.
    const ProcFile account(pid_, name);
    auto& [reads, writes] = store().shared_totals().direct;
    reads.bytes = account.number("rchar").value_or(reads.bytes);
    reads.calls = account.number("syscr").value_or(reads.calls);
    writes.bytes = account.number("wchar").value_or(writes.bytes);
    writes.calls = account.number("syscw").value_or(writes.calls);
}

bool OtherProcess::follow_exec() {
    if (load(header().ending) != Ending::exec)
        return false;
    // Names end in -IMAGE.iog.
    std::string_view stem = store().path();
    stem.remove_suffix(std::strlen(recording::file_suffix));
    const size_t digits = stem.rfind('-') + 1;
    const uint64_t image = parse_count({stem.data() + digits, stem.size() - digits}).value_or(0);
    char next[PATH_MAX];
    TextBuilder(next) << std::string_view(stem.data(), digits) << image + 1 << recording::file_suffix;
    if (stores_[1 - current_].observe(next) != 0)
        return false;
    store().close();
    current_ = 1 - current_;
    return true;
}

bool OtherProcess::is_followed() const {
    return load(header().ending) != Ending::detached;
}

} // namespace iogauge::control
