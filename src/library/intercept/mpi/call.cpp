// Entering and leaving the MPI library. While a thread is inside, its I/O goes to its `library_counters`.
#include "library/intercept/mpi/rules.hpp"

#include <pthread.h>

namespace iogauge::intercept::mpi {

constinit thread_local OutermostCall outermost __attribute__((tls_model("initial-exec")));

namespace {

// Returns the slot that counts this call, or null if the call is nested in another MPI call or is not to be counted.
IOGAUGE_INLINE Thread* program_thread(uintptr_t frame, const void* caller) {
    if (frame < outermost.frame)
        return nullptr;
    // This call is not deeper on the stack than the recorded one, so a longjmp or an exception has left that one.
    if (outermost.frame != 0) [[unlikely]]
        step_out(*outermost.thread);
    Thread* thread = enter(caller);
    return thread && thread->role == recording::Role::program ? thread : nullptr;
}

IOGAUGE_COLD void on_first_call() {
    const int saved_errno = errno;
    static constinit bool met = false;
    try_loading_back_end();
    // PAPI events may be added after MPI_Init.
    if (has_back_end() && !exchange(met, true) && back_end.is_running())
        note_initialised(start_clock());
    set_bits(runtime::mpi_process().flags, has_back_end() ? 0 : uint64_t{MpiProcess::no_back_end});
    errno = saved_errno;
}

struct ThreadStart {
    void* (*function)(void*);
    void* argument;
    ThreadStart* next_free;
};
constinit FreeList<ThreadStart> unused_starts;

ThreadStart* make_thread_start() {
    ThreadStart* used_before = unused_starts.pop();
    return used_before ? used_before : runtime::mpi_arena.make<ThreadStart>();
}

void* run_library_thread(void* allocated) {
    const ThreadStart start = *static_cast<ThreadStart*>(allocated);
    unused_starts.push(static_cast<ThreadStart*>(allocated));
    if (Thread* thread = enter(nullptr))
        if (Thread* library_counters = thread->process->threads.library_counters_of(*thread))
            thread_state.thread = library_counters;
    return start.function(start.argument);
}

} // namespace

int dispatch(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller) {
    const auto [next, target] = route_of(next_functions[symbol.index][symbol.is_profiling], name_of(symbol), caller);
    constexpr int some_error = 15; // MPI_ERR_OTHER in MPICH, and an error class in every MPI
    if (!next) [[unlikely]]        // the program calls a function that its libraries lack
        return some_error;
    if (target != Route::measured_mpi) [[unlikely]] { // the back end would misread its handles
        if (target == Route::second_mpi && enter(caller))
            note_bytes_lost();
        return invoke(next, arguments);
    }

    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    Thread* thread = program_thread(frame, caller);
    const bool is_first = thread && !thread->mpi;
    runtime::ThreadMpi* slot = thread ? runtime::ThreadMpi::of(*thread) : nullptr;
    if (!slot)
        return invoke(next, arguments);

    const bool paused = load(is_paused);
    const uint32_t counters_index = paused ? function + runtime::paused_counters : function;
    Call call{next, arguments, function, counters_index, *slot, slot->calls_of(counters_index)};
    bump(call.counters.calls);
    step_in({frame, thread, function});
    if (is_first) [[unlikely]]
        on_first_call();
    if (thread->keeps_trace || thread->keeps_call_sites || paused) {
        History history(*thread, function, call.counters, paused);
        call.history = &history;
        rule(call);
        step_out(*thread);
        history.leave(call.time.end, call.error != 0);
    } else {
        rule(call);
        step_out(*thread);
    }
    thread->finish_call(caller);
    return call.error;
}

int dispatch_and_remember(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller) {
    allow_quick_calls(quick_functions[function][symbol.is_profiling],
                      load(next_functions[symbol.index][symbol.is_profiling]));
    return dispatch(symbol, function, arguments, rule, caller);
}

int dispatch_preparation(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller) {
    const Route route = route_of(next_functions[symbol.index][symbol.is_profiling], name_of(symbol), caller);
    if (!load(monitor.idle) || !route.next || route.target != Route::measured_mpi)
        return dispatch(symbol, function, arguments, rule, caller);
    const int saved_errno = errno;
    try_loading_back_end();
    errno = saved_errno;
    static constinit runtime::ThreadMpi unused IOGAUGE_APART{};
    MpiCalls uncounted{};
    Call call{route.next, arguments, function, function, unused, uncounted};
    rule(call);
    return call.error;
}

void note_bytes_lost() {
    if (!load(monitor.idle))
        set_bits(runtime::mpi_process().flags, MpiProcess::bytes_lost);
}

// If the MPI library starts a thread, such as a progress thread, all I/O of that thread is counted as the library's.
extern "C" IOGAUGE_EXPORT int replaced_pthread_create(pthread_t* id, const pthread_attr_t* attributes,
                                                      void* (*function)(void*), void* argument) asm("pthread_create");
int replaced_pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
    static constinit void* known = nullptr;
    if (!load(known))
        store(known, find_next("pthread_create"));
    auto* create = reinterpret_cast<decltype(&pthread_create)>(load(known));
    if (!create)
        return ENOSYS;
    const bool by_library = thread_state.thread && thread_state.thread->role == recording::Role::library;
    ThreadStart* start = by_library ? make_thread_start() : nullptr;
    if (!start)
        return create(id, attributes, function, argument);
    *start = {function, argument, nullptr};
    const int error = create(id, attributes, run_library_thread, start);
    if (error != 0)
        unused_starts.push(start);
    return error;
}

} // namespace iogauge::intercept::mpi
