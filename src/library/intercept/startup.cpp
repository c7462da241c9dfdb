// The library starts at its first call or in its constructor, whichever comes first, and is never torn down.
#include "library/intercept/datasets/routes.hpp"
#include "library/intercept/mpi/engage.hpp"
#include "library/intercept/openmp/tool.hpp"
#include "library/intercept/probes.hpp"
#include "library/intercept/processes.hpp"
#include "library/intercept/rebind.hpp"
#include "library/intercept/stdio_hooks.hpp"
#include "library/loader/language.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/mappings.hpp"
#include "library/stacks/capture.hpp"

#include <cstdlib>

namespace iogauge::intercept {
namespace {

using runtime::Switch;

constinit uint32_t starting = 0;
constinit bool started = false;
constinit uint32_t engaging = 0;
constinit bool engaged = false;
constinit bool rebinding_failed = false;

void hook_stdio() {
    monitor.stdio_hooked = monitor.settings.stdio_hooks != Switch::off && install_stdio_hooks();
    monitor.stdio_unhooked = !monitor.stdio_hooked;
    if (recording::Store* store = monitor.stdio_unhooked ? runtime::own_store() : nullptr)
        store->note(recording::stdio_unhooked);
}

void engage() {
    mpi::engage();
    if (!replace_if(engaging, 0, 1)) {
        kernel::await_briefly([] { return load(engaged); });
        return;
    }
    if (monitor.settings.rebinding != Switch::off)
        rebinding_failed = !rebind_entries();
    datasets::start_routing();
    if (!monitor.stdio_hooked && !monitor.stdio_unhooked) {
        hook_stdio();
        if (Thread* thread = monitor.stdio_hooked ? enter(nullptr) : nullptr)
            adopt_open_streams(*thread);
    }
    store(engaged, true);
}

runtime::BlindSpots blind_spots() {
    const runtime::Settings& settings = monitor.settings;
    const bool streams_visible = monitor.stdio_hooked || (!monitor.stdio_unhooked &&
                                                          settings.stdio_hooks != Switch::off && stdio_tables_found());
    const bool calls_arrive =
        precedes_libc() || (settings.rebinding != Switch::off && !rebinding_failed && rebinding_works());
    return {.all_calls = !calls_arrive, .inline_stdio = !streams_visible};
}

IOGAUGE_COLD void start() {
    if (runtime::thread_state.opening)
        return;
    const kernel::SignalsBlocked until_started;
    if (!replace_if(starting, 0, 1)) {
        kernel::await_briefly([] { return load(started); });
        return;
    }
    runtime::thread_state.opening = true;
    resolve_real_functions();
    monitor.interception = {engage, blind_spots};
    monitor.language = programs_language();
    for_each_loaded_object([](const LoadedObject& object) {
        if (object.file_name().starts_with("libpapi.so"))
            monitor.papi_code = object.extent();
        if (object.file_name().starts_with("vgpreload_"))
            kernel::Readability::under_valgrind = true;
        note_if_go(object);
    });
    const bool recording = runtime::start_monitor();
    answer_first_probes();
    if (recording) {
        hook_stdio();
        datasets::start_routing();
    }
    if (recording && monitor.settings.options.keeps_call_sites())
        stacks::start_sites();
    runtime::thread_state.opening = false;
    store(started, true);
}

void after_fork_in_parent() {
    after_child(0);
    if (runtime::fork_gate.generation != 0)
        runtime::note_child_disposition();
}

void after_fork_in_child() {
    // Kernels before 4.14, and some emulators, lack MADV_WIPEONFORK, so `fork_gate` is also reset here.
    runtime::fork_gate.may_take_loader_lock = runtime::fork_gate.is_first_process = false;
    if (runtime::fork_gate.generation != 0 && kernel::process_id() != monitor.pid)
        runtime::fork_gate.generation = runtime::fork_gate.opening = 0;
    if (runtime::fork_gate.generation == 0)
        runtime::note_inherited_pages(monitor.process);
}

void at_exit(int status, void*) {
    store(runtime::fork_gate.may_take_loader_lock, false);
    if (note_loaded_objects()) {
        openmp::note_if_never_asked();
        if (status == 0)
            mpi::note_if_bypassed();
    }
    note_end(recording::Ending::exited, status);
}

// Before the constructor in src/library/control.
__attribute__((constructor(101))) void construct() {
    const int saved_errno = errno;
    note_constructed();
    enter_slowly(nullptr);
    if (libc::is_supported()) {
        mpi::survey_program();
        stacks::start_stacks();
        note_loaded_objects();
        libc::at_fork(nullptr, after_fork_in_parent, after_fork_in_child);
        IOGAUGE_LIBC(on_exit)(at_exit, nullptr);
    }
    errno = saved_errno;
}

} // namespace

void start_library() {
    if (!load(started))
        start();
}

bool note_loaded_objects() {
    recording::Store* store = runtime::own_store();
    monitor.loaded_objects = objects_loaded();
    if (store && !store->is_spilling())
        store->header().loaded_objects = monitor.loaded_objects;
    return store != nullptr;
}

Thread* enter_slowly(const void* caller) {
    start_library();
    Thread* thread = load(started) ? runtime::find_thread(caller) : nullptr;
    if (monitor.notes_callers && caller && thread && thread->keeps_call_sites &&
        thread->role == recording::Role::program)
        stacks::note_caller(*thread, caller);
    return thread;
}

} // namespace iogauge::intercept
