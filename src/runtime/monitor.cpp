#include "runtime/monitor.hpp"

#include "base/kernel.hpp"
#include "base/site.hpp"
#include "base/text.hpp"
#include "runtime/streams.hpp"

#include <sys/auxv.h>

namespace iogauge::runtime {

constinit Monitor monitor;
constinit ForkGate fork_gate;
constinit thread_local ThreadState thread_state __attribute__((tls_model("initial-exec")));

namespace {

// Nothing else bounds what a job of a million processes would take of the node's memory.
bool open_in_job_directory(recording::Store& store, const Settings& settings, recording::Identity identity) {
    const std::optional<uint64_t> files = make_private_directory(settings.output);
    if (!files || *files < settings.process_limit)
        return files && store.create_in(settings.output, identity) == 0;
    static constinit char shared[PATH_MAX] = {}; // the stack may be small
    if (!(TextBuilder(shared) << settings.output << "/overflow" << recording::file_suffix).fits())
        return false;
    identity.source = recording::Source::launcher;
    identity.place = {};
    if (store.create_as(shared, identity) == 0)
        store.close();
    return store.spill_into(shared) == 0;
}

bool open_store(recording::Store& store) {
    const Settings& settings = monitor.settings;
    const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    const recording::Identity identity{.level = settings.options.level,
                                       .pid = monitor.pid,
                                       .parent_pid = static_cast<int>(kernel::call(SYS_getppid)),
                                       .place = settings.place.value_or(JobPlace{}),
                                       .program = program ? program : ""};
    if (settings.is_site_wide) {
        if (open_in_job_directory(store, settings, identity))
            return true;
    } else if (settings.output) {
        int error = store.create_in(settings.output, identity);
        if (error == ENOENT && !settings.spill) {
            kernel::call(SYS_mkdirat, AT_FDCWD, settings.output, 0700);
            error = store.create_in(settings.output, identity);
        }
        if (error == 0 || (settings.spill && store.spill_into(settings.spill) == 0))
            return true;
    }
    return store.create_anonymous(identity) == 0;
}

void open_process() {
    constexpr int wipe_on_fork = 18; // MADV_WIPEONFORK, which older headers lack
    if (monitor.generations == 0)
        kernel::call(SYS_madvise, &fork_gate, sizeof fork_gate, wipe_on_fork);
    monitor.pid = kernel::process_id();
    Process& process = monitor.process;
    if (!open_store(process.store)) {
        monitor.idle = true;
        return;
    }
    process.begin(own_inspector(), monitor.tells_files_apart, monitor.settings.options);
    if (monitor.settings.excludes_programs)
        process.store.note(recording::excludes_programs);
    if (monitor.stdio_unhooked)
        process.store.note(recording::stdio_unhooked);
    if (fork_gate.ending != recording::Ending::unknown)
        process.store.note_end(fork_gate.ending, fork_gate.end_code);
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
        Thread* thread = monitor.process.add_thread(kernel::thread_id());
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
    monitor.settings.read();
    const bool recording = monitor.settings.output != nullptr;
    monitor.tells_files_apart = recording;
    monitor.clock_users = recording && monitor.settings.options.level >= Level::time ? 1 : 0;
    store(monitor.idle, !recording);
    return recording;
}

bool activate_monitor(bool tell_files_apart) {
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
        if (kernel::process_id() != monitor.pid)
            return nullptr;
        --thread_state.pid_checks_due;
    }
    if (thread_state.pid_checks_due == 0 && !load(monitor.notes_callers))
        thread_state.unchecked_generation = thread_state.generation;
    Thread* thread = thread_state.thread;
    return monitor.papi_code.holds(caller) ? monitor.process.twin_of(*thread) : thread;
}

void expect_shared_memory_child() {
    // More than one, because a signal handler may make calls before the child exists.
    constexpr uint32_t checks = 8;
    if (!find_thread(nullptr))
        return;
    thread_state.pid_checks_due = checks;
    thread_state.unchecked_generation = UINT32_MAX;
    monitor.process.doubt_positions();
}

recording::Store* own_store() {
    const bool own = load(fork_gate.generation) != 0 && kernel::process_id() == monitor.pid;
    return own ? &monitor.process.store : nullptr;
}

} // namespace iogauge::runtime
