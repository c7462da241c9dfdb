// The program's functions that MPI calls back. They run as if outside MPI, so that their I/O and MPI calls count as the
// program's, and so that an error handler may be left by longjmp or an exception.
#include "library/intercept/mpi/rules.hpp"
#include "library/loader/loaded_object.hpp"

namespace iogauge::intercept::mpi {
namespace {

// No argument tells which function MPI meant to call, so each one needs its own trampoline.
constexpr size_t most_callbacks = 64;
constinit Word callbacks[most_callbacks] = {};

// Fortran's callback for copying an attribute has the most arguments. The others ignore those that they lack.
using Callback = int(Word, Word, Word, Word, Word, Word, Word);

__attribute__((noinline)) int run_callback(Word a, Word b, Word c, Word d, Word e, Word f, Word g, size_t number) {
    OutermostCall interrupted = outermost;
    const Ticks start = start_clock();
    if (interrupted.frame != 0)
        step_out(*interrupted.thread);
    const int result = reinterpret_cast<Callback*>(load(callbacks[number]))(a, b, c, d, e, f, g);
    if (interrupted.frame != 0 && thread_state.thread == interrupted.thread) {
        interrupted.time_in_callbacks += start != 0 ? now() - start : 0;
        step_in(interrupted);
    }
    return result;
}

template <size_t number>
int trampoline(Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
    return run_callback(a, b, c, d, e, f, g, number);
}

template <size_t number = 0>
Word trampoline_of(Word callback) {
    if constexpr (number == most_callbacks)
        return callback;
    else if (replace_if(callbacks[number], 0, callback) || load(callbacks[number]) == callback)
        return reinterpret_cast<Word>(&trampoline<number>);
    else
        return trampoline_of<number + 1>(callback);
}

} // namespace

void wrap_error_handler(Word* function) {
    if (*function != 0)
        *function = trampoline_of(*function);
}

void create_attribute_key(Call& call, Word* copy_function, Word* delete_function) {
    // MPI's predefined callbacks are its own functions, or small numbers, and it may compare them.
    for (Word* function : {copy_function, delete_function})
        if (const auto holder = object_holding(reinterpret_cast<const void*>(*function));
            holder && !holder->definition("PMPI_Comm_create_keyval"))
            *function = trampoline_of(*function);
    call.make();
}

} // namespace iogauge::intercept::mpi
