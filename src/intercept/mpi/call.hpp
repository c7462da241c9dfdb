// The shape that all MPI wrappers share. Only a thread's outermost call is counted: the Fortran bindings, MPI-IO and
// other tools make further ones inside it.
#pragma once

#include "intercept/call.hpp"
#include "intercept/mpi/library.hpp"
#include "runtime/mpi.hpp"

#include <tuple>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// Every replaced function takes at most this many integers or pointers, and ignores further ones.
using Arguments = std::array<Word, 13>;

IOGAUGE_INLINE int invoke(void* function, const Arguments& arguments) {
    return std::apply([&](auto... words) { return reinterpret_cast<int (*)(decltype(words)...)>(function)(words...); },
                      arguments);
}

// A call that is being counted.
struct Call {
    void* next;
    Arguments& arguments;
    uint32_t function; // its row in the table
    runtime::MpiSlot& slot;
    MpiCalls& counters;
    Interval time{};
    int error = 0;

    // Makes the real call, and says whether it succeeded.
    IOGAUGE_INLINE bool make() {
        time.start = start_clock();
        error = invoke(next, arguments);
        time.end = time.start != 0 ? now() : 0;
        bump(counters.time, time.length());
        return error == 0;
    }

    IOGAUGE_INLINE void moved(Direction direction, uint64_t bytes) const { bump(counters.bytes[direction], bytes); }
};

using Rule = void(Call&);

// `rule` may be null.
int dispatch(Symbol symbol, uint32_t function, Arguments& arguments, Rule* rule, const void* caller);

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
