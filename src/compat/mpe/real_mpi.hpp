// Calls MPI's own functions directly, bypassing all wrappers, so that the logger's MPI calls are neither logged nor
// counted as the program's.
#pragma once

#define MPICH_SKIP_MPICXX
#define OMPI_SKIP_MPICXX

#pragma GCC visibility push(default)
#include <iogauge/compat/mpe_log.h>

namespace iogauge::mpe {

// Ends the program if its MPI has no such function.
void* real_function(const char* name);

} // namespace iogauge::mpe
#pragma GCC visibility pop

#define REAL(name)                                                                                                     \
    [] {                                                                                                               \
        static auto* const function =                                                                                  \
            reinterpret_cast<decltype(&PMPI_##name)>(::iogauge::mpe::real_function("PMPI_" #name));                    \
        return function;                                                                                               \
    }()
