// The shape that all MPI wrappers share. Only a thread's outermost call is counted: the Fortran bindings, MPI-IO and
// other tools make further ones inside it.
#pragma once

#include "library/intercept/call.hpp"
#include "library/intercept/mpi/history.hpp"
#include "library/intercept/mpi/library.hpp"
#include "library/intercept/mpi/pcontrol.hpp"
#include "library/runtime/mpi.hpp"

#include <tuple>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// Every replaced function takes at most this many integers or pointers, and ignores further ones.
using Arguments = std::array<Word, 13>;

IOGAUGE_INLINE int invoke(void* function, const Arguments& arguments) {
    return std::apply([&](auto... words) { return reinterpret_cast<int (*)(decltype(words)...)>(function)(words...); },
                      arguments);
}

struct OutermostCall {
    uintptr_t frame = 0; // 0 outside MPI
    Thread* thread = nullptr;
    uint32_t function = 0;
    Ticks time_in_callbacks = 0;
};
extern constinit thread_local OutermostCall outermost __attribute__((tls_model("initial-exec")));

// A call that is being counted.
struct Call {
    void* next;
    Arguments& arguments;
    uint32_t function;       // its row in the table
    uint32_t counters_index; // where `counters` are in the slot, for bytes that arrive after the call
    runtime::ThreadMpi& slot;
    MpiCalls& counters;
    History* history = nullptr; // if the thread keeps a trace or sites, or the call is paused
    Interval time{};
    int error = 0;

    // Makes the real call, and says whether it succeeded.
    IOGAUGE_INLINE bool make() {
        time.start = start_clock();
        if (history)
            history->enter(time.start);
        error = invoke(next, arguments);
        time.end = time.start != 0 ? now() : 0;
        bump(counters.time, time.length() - std::min(outermost.time_in_callbacks, time.length()));
        return error == 0;
    }

    IOGAUGE_INLINE void moved(Direction direction, uint64_t bytes) const { bump(counters.bytes[direction], bytes); }

    IOGAUGE_INLINE void count_message(int world_rank, uint64_t bytes) const {
        if (!history || !history->is_paused())
            slot.count_message(world_rank, bytes);
    }
};

using Rule = void(Call&);

IOGAUGE_INLINE void no_bytes(Call& call) {
    call.make();
}

using runtime::thread_state;

IOGAUGE_INLINE void step_in(const OutermostCall& call) {
    Thread& thread = *call.thread;
    outermost = call;
    thread.mpi->set_current_function(call.function + 1);
    if (Thread* library_counters =
            thread.library_counters ? thread.library_counters : thread.process->threads.library_counters_of(thread))
        thread_state.thread = library_counters;
}

IOGAUGE_INLINE void step_out(Thread& thread) {
    // If the call forked, the child already has a slot of its own and must keep it.
    if (thread_state.thread == thread.library_counters) [[likely]]
        thread_state.thread = &thread;
    thread.mpi->set_current_function(0);
    outermost.frame = 0;
}

int dispatch(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller);

// Like `dispatch`, for a call that creates a persistent request. The rule runs even while the monitor is idle, because
// the request may still be in use when measuring begins.
int dispatch_preparation(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller);

// Like `dispatch`, for a function that is not in `quick_functions`. It is put there if it may be.
int dispatch_and_remember(Symbol symbol, uint32_t function, Arguments arguments, Rule* rule, const void* caller);

// Like `dispatch`, for point-to-point calls, where nanoseconds matter. After a thread's first call of a function, this
// normally runs inline.
template <Rule* rule>
IOGAUGE_INLINE int dispatch_quickly(Symbol symbol, uint32_t function, Arguments arguments, const void* caller) {
    void* next = load(quick_functions[function][symbol.is_profiling]);
    Thread* thread = runtime::thread_if_ready(caller);
    MpiCalls* counters = thread && thread->mpi ? thread->mpi->quick_calls_of(function) : nullptr;
    if (!counters || !next || outermost.frame != 0) [[unlikely]]
        return (next ? dispatch : dispatch_and_remember)(symbol, function, arguments, rule, caller);

    Call call{next, arguments, function, function, *thread->mpi, *counters};
    bump(counters->calls);
    step_in({reinterpret_cast<uintptr_t>(__builtin_frame_address(0)), thread, function});
    rule(call);
    step_out(*thread);
    thread->finish_call(caller);
    return call.error;
}

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
