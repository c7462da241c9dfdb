// The program's MPI library: its functions, and the back end that understands it.
#pragma once

#include "base/atomic.hpp"
#include "intercept/mpi/back_end.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// One of the replaced functions, under its MPI_ or its PMPI_ name.
struct Symbol {
    uint16_t index; // in the order of the names
    bool is_profiling;
};

const char* name_of(Symbol symbol);

// The definition that a call of `name` goes on to: never this library's own. Null if there is none.
void* find_next(const char* name);

// Looks again each time until there is one, since the MPI library may be loaded late.
IOGAUGE_INLINE void* next_definition(void*& known, const char* name) {
    if (!load(known)) [[unlikely]]
        replace_if(known, nullptr, find_next(name));
    return load(known);
}

extern constinit void* next_functions[][2];

// All zeroes until one is loaded, and for an unknown MPI.
extern constinit BackEnd back_end;
extern constinit bool back_end_loaded;

IOGAUGE_INLINE bool has_back_end() {
    return load(back_end_loaded);
}

// Returns true to the one caller that made the attempt, and makes the others wait for it.
bool try_loading_back_end();

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
