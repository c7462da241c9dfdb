#include "command/launch/tracer_process.hpp"

#include "core/base/proc.hpp"
#include "trap/filter.hpp"

#include <csignal>
#include <cstdlib>
#include <sys/prctl.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

// LeakSanitizer needs ptrace for itself, and would fail the program. Of two settings, the later one counts.
void turn_leak_checking_off() {
    for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS"}) {
        const char* old = std::getenv(name);
        setenv(name, ((old && *old ? std::string(old) + ":" : "") + "detect_leaks=0").c_str(), 1);
    }
}

} // namespace

TracerProcess::TracerProcess(const trap::TraceOptions& options) : pid_(fork()) {
    if (pid_ == 0)
        trace(options);
    replies_.close_writer();
    std::ignore = replies_.receive(0); // The tracer has left the job's group now.
}

TracerProcess::~TracerProcess() {
    // The tracer ends with the last descendant, which may be long after the command.
    constexpr int patience_ms = 250;
    requests_.send(0); // It may still be waiting for a command that never started.
    if (replies_.is_ready(patience_ms))
        dismiss_helper(pid_, requests_);
}

int TracerProcess::submit() const {
    turn_leak_checking_off();
    prctl(PR_SET_PTRACER, pid_); // needed only under Yama
    requests_.send(getpid());
    const int error = replies_.receive(ECHILD);
    return error != 0 ? error : trap::install_filter();
}

void TracerProcess::trace(const trap::TraceOptions& options) const {
    try {
        setsid();
        // A scheduler that warns every process of a job must not end the one that the others depend on, so the signals
        // stay blocked as the parent has them.
        close_all_descriptors_but({requests_.reader(), replies_.writer()});
        replies_.send(0);
        trap::Tracer tracer(options);
        if (const int command = requests_.receive(0)) {
            replies_.send(tracer.seize_new(command));
            tracer.run(false);
        }
    } catch (const std::exception&) {
        _exit(1);
    }
    // If the parent waited for the tracer now, the tracer's reads would enter the kernel's account of the command.
    close(replies_.writer());
    while (requests_.receive(-1) >= 0) {
    }
    _exit(0);
}

bool is_trapped() {
    const ProcFile own(getpid(), "status");
    const auto tracer = static_cast<int>(own.number("TracerPid").value_or(0));
    return tracer != 0 && ProcFile(tracer, "status").field("Name") == own.field("Name");
}

} // namespace iogauge::cli
