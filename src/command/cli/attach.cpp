#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/launch/new_recording.hpp"
#include "command/launch/pipe.hpp"
#include "core/base/kernel.hpp"
#include "core/base/proc.hpp"

#include <fmt/format.h>
#include <future>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace iogauge::cli {
namespace {

constexpr const char* attach_notes =
    R"(Ends at Ctrl-C, after --duration, or with the process. Every system call of the process is slower meanwhile.
Afterwards it runs on as before, even if iogauge is killed. Attaching can cut a long blocking write short.)";

struct AttachOptions {
    RecordOptions record;
    int pid = 0;
    double seconds = 0; // 0 for no limit
    bool serve = false;
};

// The tracer has a thread of its own, because a thread's end detaches it without disturbing the process.
class Attachment {
public:
    Attachment(const trap::TraceOptions& options, int pid) {
        struct sigaction wake {};
        wake.sa_handler = [](int) {};
        sigaction(wake_signal, &wake, nullptr);
        std::signal(SIGCHLD, SIG_DFL);
        std::promise<std::string> attached;
        auto path = attached.get_future();
        thread_ = std::thread([this, options, pid, attached = std::move(attached)]() mutable {
            trace(options, pid, attached);
            ended_.close_writer();
        });
        try {
            path_ = path.get();
        } catch (...) {
            thread_.join();
            throw;
        }
    }

    ~Attachment() {
        stop_ = true;
        // Again and again, since one signal may come just before the thread starts to wait.
        pollfd ended{ended_.reader(), POLLIN, 0};
        do
            pthread_kill(thread_.native_handle(), wake_signal);
        while (poll(&ended, 1, 1) <= 0);
        thread_.join();
        // A thread can be joined a moment before the kernel has released its tracees.
        kernel::await_briefly([&] { return syscall(SYS_tgkill, getpid(), tid_, 0) != 0; });
    }

    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }

    // Until `fd` is readable, the process has ended, or the time is up.
    void wait(int fd, double seconds) const {
        pollfd either[] = {{fd, POLLIN, 0}, {ended_.reader(), POLLIN, 0}};
        const auto ns = static_cast<int64_t>(seconds * ns_per_second);
        const timespec limit{ns / ns_per_second, ns % ns_per_second};
        TEMP_FAILURE_RETRY(ppoll(either, std::size(either), seconds > 0 ? &limit : nullptr, nullptr));
    }

private:
    static constexpr int wake_signal = SIGURG;

    void trace(const trap::TraceOptions& options, int pid, std::promise<std::string>& attached) {
        tid_ = kernel::thread_id();
        sigset_t wake;
        sigemptyset(&wake);
        sigaddset(&wake, wake_signal);
        pthread_sigmask(SIG_UNBLOCK, &wake, nullptr);
        trap::Tracer tracer(options);
        try {
            attached.set_value(tracer.attach(pid));
        } catch (const std::exception&) {
            attached.set_exception(std::current_exception());
            return;
        }
        tracer.run(stop_);
    }

    Pipe ended_;
    std::atomic<bool> stop_ = false;
    int tid_ = 0;
    std::string path_;
    std::thread thread_;
};

std::vector<std::string> command_of(int pid) {
    const ProcFile file(pid, "cmdline");
    std::vector<std::string> words;
    for (std::string_view rest = file.text(); !rest.empty();) {
        words.emplace_back(rest.substr(0, rest.find('\0')));
        rest.remove_prefix(std::min(words.back().size() + 1, rest.size()));
    }
    return words.empty() ? std::vector{fmt::format("process {}", pid)} : words;
}

// The id that a shell gives for `iogauge run -- COMMAND &` stands for the command, and a thread's for its process.
int process_meant_by(int id) {
    const ProcFile maps(id, "maps");
    for (std::string_view rest = maps.text(); const auto path = recording::take_mapped_recording(rest);) {
        const auto store = std::make_unique<recording::Store>();
        if (store->observe(*path) != 0)
            continue;
        const int command = recording::command_started_by(store->header(), id);
        store->close();
        if (command != 0)
            return command;
    }
    return static_cast<int>(ProcFile(id, "status").number("Tgid").value_or(id));
}

// For the PAPI component, which holds the other end of standard input. It is sent the recording's path or the reason
// for a failure, and closes its end when it has finished.
int serve(int pid) {
    if (fork() != 0)
        return 0;
    setsid();
    close_all_descriptors_but({STDIN_FILENO});
    const auto answer = [](const std::string& text) {
        send(STDIN_FILENO, text.c_str(), text.size() + 1, MSG_NOSIGNAL);
    };
    const auto directory = make_local_directory();
    if (!directory) {
        answer("cannot create a directory in /dev/shm or /tmp for the counters; free some space there");
        return 1;
    }
    try {
        const Attachment attachment({.directory = *directory, .spill = "", .follows_children = false}, pid);
        answer(attachment.path());
        // The component may read on after the process has ended.
        pollfd finished{STDIN_FILENO, POLLIN, 0};
        TEMP_FAILURE_RETRY(poll(&finished, 1, -1));
    } catch (const std::exception& error) {
        answer(error.what());
    }
    std::filesystem::remove_all(*directory);
    return 0;
}

int attach(const AttachOptions& options) {
    const int pid = process_meant_by(options.pid);
    if (options.serve)
        return serve(pid);
    if (options.record.level == Level::none)
        throw std::runtime_error("there is nothing to attach for at level none; choose count or time");

    // Stopping this process would stop the traced one too, so Ctrl-Z detaches like Ctrl-C.
    sigset_t enough;
    sigemptyset(&enough);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP})
        sigaddset(&enough, signal);
    sigprocmask(SIG_BLOCK, &enough, nullptr);
    const int signals = signalfd(-1, &enough, SFD_CLOEXEC);

    NewRecording recording(options.record, command_of(pid), {}, Staging::never);
    recording.store().header().command_pid = pid;
    try {
        const Attachment attachment(recording.trace_options(), pid);
        recording.start_compacting();
        if (!options.record.quiet)
            complain(fmt::format("attached to process {}; Ctrl-C ends the measurement", pid));
        attachment.wait(signals, options.seconds);
    } catch (const std::exception&) {
        recording.discard();
        throw;
    }
    recording.store().note_end(recording::Ending::detached, 0);
    recording.finish();
    return 0;
}

} // namespace

Subcommand add_attach(CLI::App& app) {
    const auto options = std::make_shared<AttachOptions>();
    CLI::App* command = app.add_subcommand("attach", "Measure a running process, and the children that it starts");
    add_value(*command, "PID", ValueRule{ValueRule::id, 0, 1, INT_MAX}, setter_of(options->pid), "The process's id")
        ->required();
    declare_recording(*command, options->record);
    add_value(*command, "--duration", ValueRule{ValueRule::duration, 0, 1'000, 1'000'000'000 * uint64_t{ns_per_second}},
              setter_of(options->seconds), "Stop after this time, as in 30s or 5min");
    command->add_flag("--serve", options->serve)->group(""); // for the PAPI component
    command->footer(attach_notes);
    return {command, [options] { return attach(*options); }};
}

} // namespace iogauge::cli
