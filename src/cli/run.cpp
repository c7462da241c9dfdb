#include "base/proc.hpp"
#include "cli/child.hpp"
#include "cli/new_recording.hpp"
#include "trap/filter.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

namespace fs = std::filesystem;

// The library is installed in a known place beside the command; in the build tree they share a folder.
std::string find_library() {
    const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
    const fs::path installed = (folder / IOGAUGE_LIBDIR_FROM_BINDIR / "libiogauge.so").lexically_normal();
    for (const fs::path& library : {installed, folder / "libiogauge.so"}) {
        if (!fs::exists(library))
            continue;
        if (library.string().find_first_of(" :") != std::string::npos)
            throw std::runtime_error(fmt::format("cannot preload '{}': LD_PRELOAD allows no space or colon in a path; "
                                                 "install iogauge elsewhere",
                                                 library.string()));
        return library;
    }
    throw std::runtime_error(fmt::format("cannot find '{}'; install iogauge again", installed.string()));
}

void prepend_to_variable(const char* name, const std::string& item) {
    const char* old = std::getenv(name);
    setenv(name, (old && *old ? item + ":" + old : item).c_str(), 1);
}

void ask_for_preloading(const std::string& library, NewRecording& recording, const RecordOptions& options) {
    prepend_to_variable("LD_PRELOAD", library);
    // AddressSanitizer would refuse to start behind another library.
    prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    unsetenv("IOGAUGE_EXCLUDE"); // a site's list is not for a command that is measured on purpose
    setenv("IOGAUGE_OUTPUT", recording.live_directory().c_str(), 1);
    setenv("IOGAUGE_SPILL", recording.store().path(), 1);
    setenv("IOGAUGE_LEVEL", std::string(level_names[static_cast<size_t>(options.level)]).c_str(), 1);
    setenv("IOGAUGE_MAX_FILES", std::to_string(options.file_limit).c_str(), 1);
    setenv("IOGAUGE_TRACE_LIMIT", std::to_string(options.trace_mib).c_str(), 1);
    setenv("IOGAUGE_STACKS", std::to_string(options.stack_depth).c_str(), 1);
}

// The tracer is a process of its own, outside the job's group: it must outlive every descendant of the command, and
// go on working while the terminal has stopped the job.
class TracerProcess {
public:
    explicit TracerProcess(const trap::TraceOptions& options) {
        const int go_between = fork();
        if (go_between == 0) {
            if (fork() == 0)
                trace(options);
            _exit(0);
        }
        waitpid(go_between, nullptr, 0);
        replies_.close_writer();
        pid_ = replies_.receive(0);
    }

    // In the command's process.
    [[nodiscard]] int submit() const {
        prctl(PR_SET_PTRACER, pid_); // needed only under Yama
        requests_.send(getpid());
        const int error = replies_.receive(ECHILD);
        return error != 0 ? error : trap::install_filter();
    }

    // It ends with the last descendant, which may be long after the command.
    void let_finish() const {
        constexpr int patience_ms = 250;
        std::ignore = replies_.receive(0, patience_ms);
    }

private:
    [[noreturn]] void trace(const trap::TraceOptions& options) const {
        try {
            setsid();
            sigset_t none;
            sigemptyset(&none);
            sigprocmask(SIG_SETMASK, &none, nullptr);
            // A scheduler that warns every process of a job must not end the one that the others depend on.
            for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ})
                std::signal(signal, SIG_IGN);
            close_all_descriptors_but({requests_.reader(), replies_.writer()});
            replies_.send(getpid());
            trap::Tracer tracer(options);
            if (const int command = requests_.receive(0)) {
                replies_.send(tracer.seize_new(command));
                tracer.run(false);
            }
        } catch (const std::exception&) {
            _exit(1);
        }
        _exit(0);
    }

    Pipe requests_;
    Pipe replies_;
    int pid_ = 0;
};

// What the children that have been waited for did: the process's account less its one thread's.
recording::KernelAccount account_of_children() {
    const ProcFile whole(getpid(), "io");
    const ProcFile own(getpid(), fmt::format("task/{}/io", getpid()));
    const auto difference = [&](std::string_view key) {
        return whole.number(key).value_or(0) - own.number(key).value_or(0);
    };
    // The second file counts the reading of the first.
    return {{difference("rchar") + whole.text().size(), difference("wchar")}, whole.error() == 0 && own.error() == 0};
}

int run_unmeasured(const RunOptions& options, Child& child, const NoRoom& reason) {
    complain(fmt::format("{}; running the command unmeasured", reason.what()));
    child.start(options.command, [] { return 0; });
    return end_like(child.wait());
}

int run_measured(const RunOptions& options, Child& child, NewRecording& recording, const std::string& library) {
    std::optional<TracerProcess> tracer;
    if (!options.trap)
        ask_for_preloading(library, recording, options.record);
    else if (options.record.level != Level::none)
        tracer.emplace(recording.trace_options());

    // A site's preloaded library would record too, and its calls would be trapped.
    if (options.trap && find_variable(environ, "LD_PRELOAD").find("libiogauge.so") != std::string_view::npos)
        setenv("IOGAUGE_LEVEL", "none", 1);
    if (tracer) // LeakSanitizer needs ptrace for itself, and would fail the program
        prepend_to_variable("ASAN_OPTIONS", "detect_leaks=0");

    const recording::KernelAccount before = account_of_children();
    const bool is_rank = recording.store().header().rank >= 0;
    child.start(options.command, [&] {
        // The job's launcher takes this process for the rank, and must not leave the real one behind when it kills it.
        if (is_rank)
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        return tracer ? tracer->submit() : 0;
    });
    recording.store().header().command_pid = child.pid();
    const int status = recording.is_staged()
                           ? child.wait(options.copy_seconds, [&](bool warned) { recording.copy_out(warned); })
                           : child.wait();

    recording::KernelAccount account = account_of_children();
    for (const Direction direction : directions)
        account.bytes[direction] -= before.bytes[direction];
    if (tracer) { // what the child and the tracer said to each other before exec
        account.bytes[reading] -= sizeof(int);
        account.bytes[writing] -= sizeof(int);
    }
    recording.note_kernel_account(account);
    if (recording.is_staged() && child.has_survivors())
        recording.store().note(recording::outlived);
    recording.note_status(child.pid(), status);
    if (tracer)
        tracer->let_finish();
    recording.finish();
    return end_like(status);
}

} // namespace

int run(const RunOptions& options) {
    const std::string library = options.trap ? "" : find_library();
    Child child;
    std::optional<NewRecording> recording;
    try {
        try {
            recording.emplace(options.record, options.command, find_job_place(environ), options.staging);
        } catch (const NoRoom& reason) {
            return run_unmeasured(options, child, reason);
        }
        return run_measured(options, child, *recording, library);
    } catch (const CannotStart& error) {
        if (recording)
            recording->discard();
        complain(error.what());
        return error.status;
    }
}

} // namespace iogauge::cli
