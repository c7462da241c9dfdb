#include "library/runtime/monitor.hpp"

#include "core/base/cluster.hpp"
#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/account.hpp"
#include "library/runtime/mpi.hpp"
#include "library/runtime/streams.hpp"

#include <sys/auxv.h>

namespace iogauge::runtime {

constinit Monitor monitor;
constinit ForkGate fork_gate;
constinit thread_local ThreadState thread_state __attribute__((tls_model("initial-exec")));

namespace {

// The file in which a node's processes share their totals if they get none of their own.
bool spill_into_overflow(recording::Store& store, recording::Identity identity, int cause) {
    static constinit char path[PATH_MAX] IOGAUGE_APART = {}; // the stack may be small
    char host[sizeof(recording::Header::host)] = {};
    recording::host_name(host);
    if (!(TextBuilder(path) << monitor.settings.output << "/overflow@" << host << recording::file_suffix).fits())
        return false;
    if (store.spill_into(path, cause) == 0)
        return true;
    identity.source = recording::Source::launcher;
    identity.place = {};
    identity.command_line = {};
    const int error = store.create_as(path, identity);
    if (error == 0)
        store.spill_into_inherited(store.header(), cause);
    else if (error == EEXIST) // another process is making it at this moment
        kernel::await_briefly([&] { return store.is_open() || store.spill_into(path, cause) != EINVAL; });
    // On a full disk, or under a limit on file size, only a file that is there already can be used.
    if (const recording::SharedBudget* shared = store.budget.shared(); shared && !store.is_open()) {
        TextBuilder(path) << monitor.settings.output << "/" << host << "-" << load(shared->first_pid) << "-0"
                          << recording::file_suffix;
        store.spill_into(path, cause != 0 ? cause : error);
    }
    return store.is_open();
}

// A forked child is under its parent's seccomp filter.
bool may_create_file() {
    constexpr long needed[] = {SYS_getpid, SYS_getppid,   SYS_uname,   SYS_clock_gettime, SYS_prlimit64, SYS_openat,
                               SYS_fstat,  SYS_ftruncate, SYS_madvise, SYS_mmap,          SYS_close};
    return std::ranges::all_of(needed, [](long number) { return kernel::may_call(number); });
}

// Opens a file of the process's own, or failing that the one whose totals it can share.
bool open_in_directory(recording::Store& store, const recording::Identity& identity) {
    const Settings& settings = monitor.settings;
    if (settings.is_cluster_wide) {
        const std::optional<uint64_t> files = make_private_directory(settings.output);
        if (!files || *files >= settings.process_limit)
            return files && spill_into_overflow(store, identity, 0);
    }
    int error = store.create_in(settings.output, identity);
    if (error == ENOENT && !settings.spill) {
        kernel::call(SYS_mkdirat, AT_FDCWD, settings.output, 0700);
        error = store.create_in(settings.output, identity);
    }
    return error == 0 || (settings.spill ? store.spill_into(settings.spill, error) == 0
                                         : spill_into_overflow(store, identity, error));
}

bool open_recording(recording::Store& store, const recording::Identity& identity) {
    recording::Header* const parents = store.is_spilling() || store.path()[0] != '\0' ? &store.header() : nullptr;
    store.budget.begin(identity.pid);
    if (may_create_file() && open_in_directory(store, identity))
        return true;
    // A forked child in a sandbox or a chroot can reach no file, but has its parent's mapped.
    if (parents)
        store.spill_into_inherited(*parents, EPERM);
    return parents != nullptr;
}

bool is_forked_child() {
    return !fork_gate.is_first_process;
}

bool open_store(recording::Store& store, int forked_from) {
    const auto parent = static_cast<int>(kernel::call(SYS_getppid));
    const bool has_outer_parent = parent == 0 && forked_from > 0;
    const Settings& settings = monitor.settings;
    const auto* program = reinterpret_cast<const char*>(libc::auxiliary_value(AT_EXECFN));
    const recording::Identity identity{.level = settings.options.level,
                                       .pid = monitor.pid,
                                       .parent_pid = has_outer_parent ? forked_from : parent,
                                       .place = settings.place.value_or(JobPlace{}),
                                       .program = program ? program : "",
                                       .memory_budget = settings.options.memory_budget,
                                       .traits = (is_forked_child() ? recording::began_by_fork : 0U) |
                                                 (settings.is_script ? recording::is_script : 0U) |
                                                 recording::traits_of(monitor.language) |
                                                 (has_outer_parent ? recording::parent_outside : 0U),
                                       .command_line = settings.command_line,
                                       .job_variables = settings.job_variables};
    return (settings.output && open_recording(store, identity)) || store.create_anonymous(identity) == 0;
}

void open_process() {
    const int forked_from = std::exchange(monitor.pid, kernel::process_id());
    Process& process = monitor.process;
    if (is_forked_child())
        store(kernel::own_bytes_read, 0);
    const recording::Usage usage_before = monitor.settings.output ? own_usage() : recording::Usage{};
    if (!open_store(process.store, forked_from)) {
        monitor.idle = true;
        return;
    }
    mpi_arena.account = &process.store.budget;
    process.begin(own_inspector(), monitor.tells_files_apart, monitor.settings.options);
    monitor.settings.record_unread(process.store);
    if (monitor.settings.excludes_programs)
        process.store.note(recording::excludes_programs);
    if (monitor.stdio_unhooked)
        process.store.note(recording::stdio_unhooked);
    if (fork_gate.ending != recording::Ending::unknown)
        process.store.note_end(fork_gate.ending, fork_gate.end_code);
    begin_account(is_forked_child(), usage_before);
    forget_stream_users();
    store(fork_gate.generation, ++monitor.generations);
}

IOGAUGE_COLD Thread* first_call_of_thread() {
    // Another preloaded library may call back from a function that the monitor uses here.
    if (thread_state.opening)
        return nullptr;
    const kernel::SignalsBlocked until_done;
    thread_state.opening = true;
    if (load(fork_gate.generation) == 0 && replace_if(fork_gate.opening, 0, 1))
        open_process();
    kernel::await_briefly([] { return load(fork_gate.generation) != 0 || load(monitor.idle); });
    thread_state.opening = false;

    const uint32_t generation = load(fork_gate.generation);
    if (generation != 0 && thread_state.generation != generation) {
        Thread* thread = monitor.process.threads.add(kernel::thread_id());
        if (!thread) {
            fetch_add(monitor.process.store.header().uncounted_calls, 1);
            return nullptr;
        }
        thread_state = {.thread = thread, .generation = generation};
    }
    return generation != 0 ? thread_state.thread : nullptr;
}

} // namespace

bool start_monitor() {
    constexpr int wipe_on_fork = 18; // MADV_WIPEONFORK, which older headers lack
    kernel::call(SYS_madvise, &fork_gate, sizeof fork_gate, wipe_on_fork);
    fork_gate.may_take_loader_lock = fork_gate.is_first_process = true;
    take_loader_lock_only_while(fork_gate.may_take_loader_lock);
    monitor.stopped = !libc::is_supported();
    if (!monitor.stopped)
        own_page_size = libc::auxiliary_value(AT_PAGESZ);
    monitor.settings.read();
    const bool recording = monitor.settings.output != nullptr;
    monitor.tells_files_apart = recording;
    monitor.clock_users = recording && monitor.settings.options.level >= Level::time ? 1 : 0;
    store(monitor.idle, !recording);
    return recording;
}

void stop_monitor() {
    store(monitor.stopped, true);
    store(monitor.idle, true);
    thread_state.unchecked_generation = UINT32_MAX;
}

bool activate_monitor(bool tell_files_apart) {
    if (monitor.stopped)
        return false;
    monitor.tells_files_apart |= tell_files_apart;
    store(monitor.idle, false);
    if (!find_thread(nullptr))
        return false;
    if (tell_files_apart)
        monitor.process.start_telling_files_apart();
    monitor.interception.engage();
    return true;
}

Thread* find_thread(const void* caller) {
    if (load(monitor.idle))
        return nullptr;
    const uint32_t generation = load(fork_gate.generation);
    if ((generation == 0 || thread_state.generation != generation) && !first_call_of_thread())
        return nullptr;
    if (thread_state.pid_checks_due != 0) {
        const int pid = kernel::process_id();
        if (pid < 0) // the call may be the parent's or the child's
            fetch_add(monitor.process.store.header().uncounted_calls, 1);
        if (pid < 0 || pid != monitor.pid)
            return nullptr;
        --thread_state.pid_checks_due;
    }
    if (thread_state.pid_checks_due == 0 && !load(monitor.notes_callers))
        thread_state.unchecked_generation = thread_state.generation;
    Thread* thread = thread_state.thread;
    return monitor.papi_code.holds(caller) ? monitor.process.threads.library_counters_of(*thread) : thread;
}

void expect_shared_memory_child() {
    // More than one, because a signal handler may make calls before the child exists.
    constexpr uint32_t checks = 8;
    if (!find_thread(nullptr))
        return;
    thread_state.pid_checks_due = checks;
    thread_state.unchecked_generation = UINT32_MAX;
    monitor.process.open_files.invalidate_positions();
}

recording::Store* own_store() {
    if (load(fork_gate.generation) == 0 || load(monitor.stopped))
        return nullptr;
    const int pid = kernel::process_id();
    const bool own = pid >= 0 ? pid == monitor.pid : thread_state.pid_checks_due == 0;
    return own ? &monitor.process.store : nullptr;
}

} // namespace iogauge::runtime
