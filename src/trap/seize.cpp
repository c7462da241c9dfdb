// Attaches a Tracer to a process, and explains the reason when that fails.
#include "trap/tracer.hpp"

#include "core/base/kernel.hpp"
#include "core/base/proc.hpp"
#include "library/runtime/mappings.hpp"
#include "trap/system_call_info.hpp"

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::trap {
namespace {

constexpr long following_threads = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE;
constexpr long following_children = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;

// The version number does not tell, since distributions add features to old kernels. Only a stopped tracee gets an
// answer, so a child of our own is asked about. If that cannot be traced, the real attempt will find the reason.
bool is_kernel_too_old() {
    const int parent = getpid();
    const int child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent && ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0)
            kill(getpid(), SIGSTOP);
        _exit(0);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || !WIFSTOPPED(status))
        return false;
    const bool is_too_old = !SystemCallInfo{}.read(child) && errno == old_kernel_error;
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return is_too_old;
}

std::string why_refused(int pid, int error) {
    const ProcFile status(pid, "status");
    if (status.error() != 0 || error == ESRCH)
        return "there is no such process";
    if (status.field("State").starts_with('Z'))
        return "it has already ended";
    if (const uint64_t tracer = status.number("TracerPid").value_or(0); tracer != 0)
        return fmt::format("it is already traced by process {}; detach that first",
                           ProcFile(static_cast<int>(tracer), "status").number("Tgid").value_or(tracer));
    if (const uint64_t owner = status.number("Uid").value_or(0); owner != geteuid())
        return fmt::format("it belongs to another user (uid {}); run this as that user", owner);
    if (int scope = 0; std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope && scope != 0)
        return fmt::format("ptrace is restricted (kernel.yama.ptrace_scope is {}); have it set to 0, or start the "
                           "program with `iogauge run`",
                           scope);
    return fmt::format("ptrace is forbidden here ({}), as in many containers and for privileged programs; allow it, or "
                       "start the program with `iogauge run`",
                       std::strerror(error));
}

} // namespace

int Tracer::seize_new(int pid) {
    if (is_kernel_too_old())
        return old_kernel_error;
    filtered_ = true;
    add_task(pid, nullptr);
    const long options = following_threads | following_children | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL;
    return ptrace(PTRACE_SEIZE, pid, nullptr, options) == 0 ? 0 : errno;
}

std::string Tracer::attach(int pid) {
    if (is_kernel_too_old())
        throw std::runtime_error(fmt::format("cannot attach to process {}: {}; start the program with `iogauge run`",
                                             pid, old_kernel_reason));
    const long options = following_threads | (options_.follows_children ? following_children : 0);
    std::shared_ptr<Program> program;
    int refusal = ESRCH;
    // Threads that are not seized yet may start more, so look until a pass finds none.
    for (bool found_new = true; std::exchange(found_new, false);) {
        std::error_code gone;
        for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), gone), end; entry != end;
             entry.increment(gone)) {
            const int tid = std::stoi(entry->path().filename());
            if (tasks_.contains(tid))
                continue;
            if (ptrace(PTRACE_SEIZE, tid, nullptr, options) != 0) {
                // It may have ended, or be ours already because a seized thread started it.
                const int error = errno;
                const uint64_t tracer = ProcFile(tid, "status").number("TracerPid").value_or(0);
                const bool is_anothers = tracer != 0 && tracer != static_cast<uint64_t>(kernel::thread_id());
                if (tid == pid)
                    refusal = error;
                if (is_anothers)
                    throw std::runtime_error(
                        fmt::format("cannot attach to process {}: {}", pid, why_refused(tid, error)));
                continue;
            }
            if (!program)
                program = begin_program(pid);
            add_task(tid, program).stop_pending = true;
            found_new = true;
        }
    }
    if (!program)
        throw std::runtime_error(fmt::format("cannot attach to process {}: {}", pid, why_refused(pid, refusal)));

    if (const auto& [tid, task] = *tasks_.begin(); task.thread) {
        stopped_.become(tid);
        runtime::adopt_mappings(*task.thread);
    }
    // A seized thread stops at system calls only after its first stop, so each one is interrupted.
    for (const auto& [tid, task] : tasks_)
        ptrace(PTRACE_INTERRUPT, tid, nullptr, 0);
    return program->process.store.path();
}

} // namespace iogauge::trap
