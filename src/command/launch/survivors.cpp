#include "command/launch/survivors.hpp"

#include "command/launch/pipe.hpp"
#include "command/launch/unpacked_file.hpp"
#include "core/base/proc.hpp"

#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;

bool is_alive(int pid) {
    const ProcFile status(pid, "status");
    return status.error() == 0 && (!status.field("State").starts_with('Z') || status.number("Threads") != 1);
}

bool has_writers(const fs::path& directory) {
    for (const std::vector<fs::path>& files : files_by_process(directory)) {
        for (const fs::path& file : files) {
            try {
                if (!UnpackedFile(file).is_finished())
                    return true;
            } catch (const recording::BadRecording&) {
                continue;
            }
        }
    }
    return false;
}

void leave_caller() {
    setsid();
    prctl(PR_SET_NAME, "iogauge-copier");
    std::ignore = chdir("/");
    const int nowhere = open("/dev/null", O_RDWR);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        dup2(nowhere, fd);
    close_all_descriptors_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
}

// Returns when the processes have ended, when the user has removed the recording, or at a signal.
void copy_while_they_run(Stage& stage, std::vector<int> survivors) {
    sigset_t enough;
    sigemptyset(&enough);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP})
        sigaddset(&enough, signal);
    constexpr int64_t shortest_pause = ns_per_second / 10;
    const int64_t start = clock_ns(CLOCK_MONOTONIC);
    // A program that is being loaded has no file yet, so one quiet moment proves nothing.
    for (int quiet = 0; quiet < 2 && fs::exists(stage.target());) {
        const int64_t pause =
            quiet != 0 ? shortest_pause
                       : std::clamp((clock_ns(CLOCK_MONOTONIC) - start) / 10, shortest_pause, 10 * ns_per_second);
        if (const timespec wait{pause / ns_per_second, pause % ns_per_second};
            sigtimedwait(&enough, nullptr, &wait) > 0)
            return;
        std::erase_if(survivors, std::not_fn(is_alive));
        quiet = survivors.empty() && !has_writers(stage.local()) ? quiet + 1 : 0;
        stage.copy_out();
    }
}

} // namespace

bool follow_survivors(Stage& stage, const std::vector<int>& survivors, const std::function<void()>& finish) {
    if (const int pid = fork(); pid != 0)
        return pid > 0;
    try {
        leave_caller();
        copy_while_they_run(stage, survivors);
        finish();
    } catch (const std::exception&) { // Nobody is left to tell, and the copies so far stay.
        _exit(1);
    }
    _exit(0);
}

} // namespace iogauge::cli
