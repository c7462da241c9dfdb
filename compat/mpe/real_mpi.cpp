#include "real_mpi.hpp"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

namespace iogauge::mpe {

void* real_function(const char* name) {
    // Neither liblmpe nor libiogauge.so replaces this function, so it shows which library is MPI.
    static void* const library = [] {
        Dl_info place{};
        dladdr(reinterpret_cast<void*>(&PMPI_Type_size), &place);
        return dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }();
    void* function = library ? dlsym(library, name) : nullptr;
    if (!function) {
        std::fprintf(stderr, "MPE: this MPI has no %s\n", name);
        std::abort();
    }
    return function;
}

} // namespace iogauge::mpe
