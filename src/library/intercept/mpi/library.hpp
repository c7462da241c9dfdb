// The program's MPI library: its functions, and the back end that understands it.
#pragma once

#include "core/base/atomic.hpp"
#include "library/intercept/mpi/back_end.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::mpi {

// One of the replaced functions, under its MPI_ or its PMPI_ name.
struct Symbol {
    uint16_t index; // in the order of the names
    bool is_profiling;
};

const char* name_of(Symbol symbol);

// The first definition after this library's own. Null if there is none.
void* find_next(const char* name);

// Where a call goes on to: the definition that its caller would have reached without this library.
struct Route {
    enum Target : uint8_t { measured_mpi, second_mpi, serial_stub };

    void* next = nullptr; // null if there is none
    Target target = measured_mpi;
};

Route find_route(void*& common, const char* name, const void* caller);

// `common` caches the function's definition if it is the same for every caller, as when the program was linked with
// MPI.
IOGAUGE_INLINE Route route_of(void*& common, const char* name, const void* caller) {
    if (void* next = load(common)) [[likely]]
        return {next};
    return find_route(common, name, caller);
}

extern constinit void* next_functions[][2];

// This is all zeroes until a back end is loaded, and stays so for an unknown MPI.
extern constinit BackEnd back_end;
extern constinit bool back_end_loaded;
extern constinit bool has_seen_init;

IOGAUGE_INLINE bool has_back_end() {
    return load(back_end_loaded);
}

// The first caller makes the attempt, and the others wait for it.
void try_loading_back_end();

} // namespace iogauge::intercept::mpi
#pragma GCC visibility pop
