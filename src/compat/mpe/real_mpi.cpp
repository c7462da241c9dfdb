#include "real_mpi.hpp"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

namespace iogauge::mpe {
namespace {

// Exits if the program uses a different MPI than this library was built for, because the handles would be misread.
void refuse_other_mpi(void* library) {
#ifdef OPEN_MPI
    constexpr bool built_for_open_mpi = true;
#else
    constexpr bool built_for_open_mpi = false;
#endif
    const bool is_open_mpi = dlsym(library, "ompi_mpi_comm_world") != nullptr;
    dlerror();
    if (is_open_mpi == built_for_open_mpi)
        return;
    std::fprintf(stderr, "MPE: this library was built for another MPI than the program's; link iogauge-mpe-%s\n",
                 is_open_mpi ? "openmpi" : "mpich");
    std::exit(1);
}

} // namespace

void* real_function(const char* name) {
    // Neither liblmpe nor libiogauge.so replaces this function, so it shows which library is MPI.
    static void* const library = [] {
        Dl_info place{};
        dladdr(reinterpret_cast<void*>(&PMPI_Type_size), &place);
        void* found = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        if (found)
            refuse_other_mpi(found);
        return found;
    }();
    void* function = library ? dlsym(library, name) : nullptr;
    if (!function) {
        std::fprintf(stderr, "MPE: this MPI has no %s\n", name);
        std::abort();
    }
    return function;
}

} // namespace iogauge::mpe
