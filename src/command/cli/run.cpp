#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/launch/child.hpp"
#include "command/launch/fault_watcher.hpp"
#include "command/launch/new_recording.hpp"
#include "command/launch/outer_recording.hpp"
#include "command/launch/tracer_process.hpp"
#include "core/base/preload.hpp"
#include "core/base/proc.hpp"
#include "core/base/text.hpp"
#include "core/base/typed_text.hpp"
#include "trap/system_call_info.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

constexpr const char* run_notes =
    R"(The exit status is COMMAND's. For a parallel job: mpirun -n 4096 iogauge run -o DIR -- ./app

--trap also sees static programs, Go programs and raw system calls. It stops the program at each I/O call, which takes
up to a few hundred microseconds, except for repeated reads and writes on x86-64. The filter that it installs cannot be
removed. So if the tracer dies, the kernel kills the program and its descendants rather than let their calls fail. They
cannot be debugged meanwhile, and unless you are root, setuid programs among them gain no privileges. A signal that the
program ignores can cut a long blocking call short.)";

struct RunOptions {
    RecordOptions record;
    Staging staging = Staging::automatic;
    double copy_seconds = 0;
    bool trap = false;
    std::vector<std::string> command;
};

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

// The library comes first, and only once: a second copy, from a site or an outer run, would count every call again.
void preload(const std::string& library, const std::string& program, NewRecording& recording) {
    std::vector<std::string> items;
    const char* search_path = std::getenv("PATH");
    const Platform platform =
        platform_of({.path = program.c_str(), .search_path = search_path ? search_path : "/bin:/usr/bin"});
    const bool is_loadable = can_be_preloaded(library);
    if (is_loadable && platform != Platform::own && has_platform_names(library))
        items.push_back(library + std::string(any_platform_suffix));
    else if (is_loadable && platform != Platform::other)
        items.push_back(library);
    if (!is_loadable || platform == Platform::other)
        recording.store().note(recording::unmeasured_program);
    for (std::string_view item, rest = find_variable(environ, "LD_PRELOAD"); !(item = take_preload_item(rest)).empty();)
        if (!names_library(item))
            items.emplace_back(item);
    setenv("LD_PRELOAD", fmt::format("{}", fmt::join(items, ":")).c_str(), 1);
}

void pass(const Variable& variable, uint64_t value) {
    setenv(variable.name, text_for(variable.rule, value).c_str(), 1);
}

void pass_settings(NewRecording& recording, const RecordOptions& options) {
    unsetenv(variables::exclude.name); // a site's list is not for a command that is measured on purpose
    setenv(variables::output.name, recording.live_directory().c_str(), 1);
    setenv(variables::spill.name, recording.store().path(), 1);
    pass(variables::level, static_cast<uint64_t>(options.level));
    pass(variables::max_files, options.file_limit);
    if (options.memory_budget != 0)
        pass(variables::max_memory, options.memory_budget);
    pass(variables::trace_limit, options.trace_limit);
    pass(variables::stacks, options.stack_depth);
    if (options.watches_faults || getenv(variables::faults.name))
        pass(variables::faults, options.watches_faults ? 1 : 0);
}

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

// Someone who names a directory wants the recording, and is told before the command runs that there can be none. Anyone
// else wants the command to run.
bool insists_on_recording(const RunOptions& options) {
    return !options.record.directory.empty() && !options.record.is_directory_from_variable;
}

void say_unmeasured(const std::exception& reason) {
    complain(fmt::format("{}; running the command unmeasured", reason.what()));
}

[[noreturn]] void run_unmeasured(const RunOptions& options, Child& child, const std::exception& reason) {
    say_unmeasured(reason);
    child.take_place_of_launcher(options.command);
}

Child make_child(const RunOptions& options) {
    try {
        return {};
    } catch (const std::system_error& reason) { // as when no descriptor is left for a pipe
        if (insists_on_recording(options))
            throw;
        say_unmeasured(reason);
        become_command(options.command);
    }
}

std::string why_not_trapped(const CannotPrepare& failure) {
    if (failure.error == trap::old_kernel_error)
        return trap::old_kernel_reason;
    return fmt::format("{}; ptrace or seccomp is forbidden here, or this process is traced already", failure.what());
}

// Runs in the command's process, before exec.
int prepare_trapping(const RunOptions& options, const std::optional<TracerProcess>& tracer) {
    // A site's preloaded library would record too, and its calls would be trapped.
    for (std::string_view item, rest = find_variable(environ, "LD_PRELOAD"); !(item = take_preload_item(rest)).empty();)
        if (names_library(item))
            pass(variables::level, static_cast<uint64_t>(Level::none));
    // An `iogauge run` among the command's descendants would take this run's directory for its own -o.
    if (find_variable(environ, variables::output.name) == options.record.directory)
        unsetenv(variables::output.name);
    return tracer ? tracer->submit() : 0;
}

std::unique_ptr<FaultWatcher> watch_faults(const RunOptions& options, NewRecording& recording) {
    try {
        if (options.record.watches_faults && options.record.level < Level::time)
            throw std::runtime_error("that needs --level time or above");
        return options.record.watches_faults
                   ? std::make_unique<FaultWatcher>(recording.store(), recording.live_directory())
                   : nullptr;
    } catch (const std::runtime_error& reason) {
        complain(fmt::format("cannot time page faults: {}; measuring without --faults", reason.what()));
        return nullptr;
    }
}

// An empty `library` stands for trapping. Returns wait's status.
int measure(const RunOptions& options, Child& child, NewRecording& recording, const std::string& library,
            OuterRecording& outer) {
    std::optional<TracerProcess> tracer;
    if (!library.empty()) {
        preload(library, options.command.front(), recording);
        pass_settings(recording, options.record);
    } else if (options.record.level != Level::none) {
        tracer.emplace(recording.trace_options());
    }

    const int helper = tracer ? tracer->pid() : 0;
    child.on_end = [&recording, helper](const recording::ChildEnd& end) {
        if (end.pid != helper)
            recording.note_child_end(end);
    };
    const auto faults = watch_faults(options, recording);
    const recording::KernelAccount before = account_of_children();
    child.start(options.command, [&] { return library.empty() ? prepare_trapping(options, tracer) : 0; });
    recording.store().header().command_pid = child.pid();
    if (faults)
        faults->start();
    recording.start_compacting([&](const fs::path& file) { outer.add(file); });
    const int status = recording.is_staged()
                           ? child.wait(options.copy_seconds, [&](bool warned) { recording.copy_out(warned); })
                           : child.wait();
    child.await_dying_orphans(helper);

    const ByDirection<uint64_t> compacted = recording.stop_compacting();
    recording::KernelAccount account = account_of_children();
    for (const Direction direction : directions)
        account.bytes[direction] -= before.bytes[direction] + compacted[direction];
    if (tracer) { // what the child and the tracer said to each other before exec
        account.bytes[reading] -= sizeof(int);
        account.bytes[writing] -= sizeof(int);
    }
    recording.note_end(account, child.survivors(helper));
    return status;
}

int run_command(const RunOptions& options, OuterRecording& outer, Child& child,
                std::optional<NewRecording>& recording) {
    const bool may_refuse = insists_on_recording(options);
    std::string library;
    try {
        library = options.trap ? "" : find_library();
        const JobPlace place = find_job_place(environ);
        // Ranks share their directory, and each must find its own processes to copy them to the outer recording.
        const bool needs_own_directory = !outer.directory().empty() && place.rank >= 0 &&
                                         options.staging == Staging::automatic &&
                                         !is_job_launcher(options.command.front());
        recording.emplace(options.record, options.command, place,
                          needs_own_directory ? Staging::always : options.staging);
    } catch (const DiskFull& reason) {
        run_unmeasured(options, child, reason);
    } catch (const std::exception& reason) {
        if (may_refuse)
            throw;
        run_unmeasured(options, child, reason);
    }

    int status = 0;
    try {
        status = measure(options, child, *recording, library, outer);
    } catch (const std::system_error& error) { // as when no descriptor is left for a pipe
        if (may_refuse || child.pid() != 0)
            throw;
        recording->discard();
        run_unmeasured(options, child, error);
    } catch (const CannotPrepare& error) {
        const std::string failure = "cannot trap system calls: " + why_not_trapped(error);
        if (may_refuse && !is_trapped())
            throw CannotStart(failure + "; run without --trap", 1);
        try {
            library = find_library();
        } catch (const std::exception&) {
            recording->discard();
            run_unmeasured(options, child, std::runtime_error(failure));
        }
        complain(failure + "; measuring without --trap");
        status = measure(options, child, *recording, library, outer);
    }
    outer.add_all(recording->live_directory());
    recording->finish();
    return child.end_like(status);
}

int run(RunOptions options) {
    // An IOGAUGE_OUTPUT that names the outer recording was inherited, and is no wish of the user's.
    OuterRecording outer(options.record.memory_budget);
    if (options.record.directory == outer.directory())
        options.record.directory.clear();
    options.record.outer_directory = outer.directory();
    std::optional<NewRecording> recording;
    try {
        Child child = make_child(options);
        return run_command(options, outer, child, recording);
    } catch (const CannotStart& error) {
        if (recording)
            recording->discard();
        complain(error.what());
        return error.status;
    }
}

// The command's words are taken straight from argv, so that no parser can alter them.
std::vector<std::string> command_words(const CLI::App& run_command, std::span<char*> before, std::span<char*> after) {
    const std::vector<std::string> unparsed = run_command.remaining();
    if (!unparsed.empty() && unparsed.front().starts_with('-'))
        throw CLI::ExtrasError({unparsed.front()});
    // Without a leading "--", the command starts at the first word that is no option, and may hold a "--" of its own.
    char** first =
        unparsed.empty() ? after.data() + (after.empty() ? 0 : 1) : before.data() + before.size() - unparsed.size();
    if (!unparsed.empty() && is_same_word(first[-1], "--stacks") && parse_count(*first))
        throw CLI::ValidationError("--stacks",
                                   "give the depth with an equals sign, as in --stacks=" + unparsed.front());
    return {first, after.data() + after.size()};
}

} // namespace

Subcommand add_run(CLI::App& app, std::span<char*> parsed, std::span<char*> unparsed) {
    const auto options = std::make_shared<RunOptions>();
    CLI::App* command = app.add_subcommand("run", "Measure a command and its children");
    declare_recording(*command, options->record);
    add_value(*command, "--trap", variables::trap, setter_of(options->trap),
              "Trap system calls instead of replacing functions");
    add_value(*command, "--patch", variables::patch, setter_of(options->record.patches),
              "With --trap, make busy reads and writes fast by patching the program's code in memory");
    add_value(*command, "--faults", variables::faults, setter_of(options->record.watches_faults),
              "Time the page faults of each mapped file, with perf events; this slows every page fault a little");
    add_value(*command, "--stage", variables::stage, setter_of(options->staging),
              "When to record in this node's memory and copy to DIR; auto does so on a network file system")
        ->type_name("WHEN");
    add_value(*command, "--stage-interval", variables::stage_interval, setter_of(options->copy_seconds),
              "The time between those copies, as in 30s or 5min");
    command->prefix_command()->footer(run_notes);
    command->callback([=] {
        options->command = command_words(*command, parsed, unparsed);
        if (options->command.empty())
            throw CLI::RequiredError("a command to run, as in `iogauge run -- ./app`,");
        options->record.is_directory_from_variable = !was_typed(*command, command->get_option("--output"));
    });
    return {command, [options] { return run(*options); }};
}

} // namespace iogauge::cli
