#include "intercept/mpi/library.hpp"

#include "base/mapped_vector.hpp"
#include "intercept/mpi/engage.hpp"
#include "intercept/real.hpp"
#include "intercept/rebind.hpp"
#include "runtime/monitor.hpp"

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

namespace iogauge::intercept::mpi {
namespace {

// Sorted. Pointers in place of the arrays would each cost a relocation at the start of every program.
constexpr char profiling_names[][36] = {
#include "intercept/mpi/generated_mpi_symbols.inc"
};
constexpr size_t name_count = std::size(profiling_names);

// Every MPI library defines this, and tools that wrap MPI do not.
constexpr const char* mark_of_mpi = "PMPI_Type_size";

struct KnownLibrary {
    char soname[24];
    char back_end[16];
};
constexpr KnownLibrary known_libraries[] = {
    {"libmpi.so.40", "openmpi.so"},
    {"libmpich.so.12", "mpich.so"},
    {"libmpi.so.12", "mpich.so"}, // the name under the MPICH ABI Compatibility Initiative
};

// From the folder of libiogauge.so: in a prefix, and in the build tree.
constexpr char back_end_folders[][16] = {"iogauge/", "intercept/mpi/"};

bool is_own(const LoadedObject& object) {
    return object.extent().holds(&back_end);
}

// Whether the loader sends calls past this library.
bool comes_too_late() {
    bool seen_mpi = false;
    bool follows_mpi = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        seen_mpi = seen_mpi || object.definition(mark_of_mpi);
        follows_mpi = follows_mpi || (is_own(object) && seen_mpi);
    });
    return follows_mpi || !precedes_libc();
}

// If this library comes too late, calls arrive by rebinding, and go on to where they would have gone.
// Unlike dlsym, this also sees an MPI library that was loaded with RTLD_LOCAL.
void* definition_after_own(const char* name, bool too_late) {
    bool eligible = too_late;
    void* address = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (is_own(object))
            eligible = true;
        else if (eligible && !address)
            address = object.address_of(name);
    });
    return address;
}

void keep_loaded(const void* address) {
    if (const auto object = object_holding(address); object && object->path()[0] != '\0')
        dlopen(object->path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void* open_back_end_file(const char* file_name) {
    const auto own = own_object();
    char path[PATH_MAX + sizeof back_end_folders + sizeof(KnownLibrary)];
    if (!own || !realpath(own->path(), path))
        return nullptr;
    char* folder_end = std::strrchr(path, '/') + 1;
    for (const char* folder : back_end_folders) {
        std::memcpy(stpcpy(folder_end, folder), file_name, std::strlen(file_name) + 1);
        if (void* module = dlopen(path, RTLD_NOW | RTLD_LOCAL))
            return module;
    }
    return nullptr;
}

const BackEnd* find_back_end() {
    const void* mark = definition_after_own(mark_of_mpi, true);
    for (const KnownLibrary& known : known_libraries) {
        // Behind a library that translates between binary interfaces, a known MPI is loaded but not the one called.
        void* library = dlopen(known.soname, RTLD_LAZY | RTLD_NOLOAD);
        if (!library || dlsym(library, mark_of_mpi) != mark)
            continue;
        void* module = open_back_end_file(known.back_end);
        auto* open = reinterpret_cast<OpenBackEnd*>(module ? dlsym(module, open_back_end_name) : nullptr);
        return open ? open(library) : nullptr;
    }
    return nullptr;
}

} // namespace

constinit void* next_functions[name_count][2] = {};
constinit BackEnd back_end = {};
constinit bool back_end_loaded = false;

const char* name_of(Symbol symbol) {
    return profiling_names[symbol.index] + (symbol.is_profiling ? 0 : 1);
}

void* find_next(const char* name) {
    void* address = definition_after_own(name, comes_too_late());
    if (address && std::strstr(name, "MPI_"))
        keep_loaded(address);
    return address;
}

bool try_loading_back_end() {
    static constinit bool begun = false;
    static constinit bool ended = false;
    if (exchange(begun, true)) {
        kernel::await_briefly([] { return load(ended); });
        return false;
    }
    if (const BackEnd* found = find_back_end()) {
        back_end = *found;
        store(back_end_loaded, true);
    }
    dlerror(); // the failed searches are not the program's
    store(ended, true);
    return true;
}

void engage() {
    static constinit uint64_t objects_rebound = 0;
    const uint64_t objects = objects_loaded();
    if (runtime::monitor.settings.rebinding == runtime::Switch::off || load(objects_rebound) == objects)
        return;
    MappedVector<const char*> names;
    MappedVector<void*> targets;
    const void* mark = find_symbol(mark_of_mpi);
    if (mark && comes_too_late() && names.grow_to(2 * name_count) && targets.grow_to(2 * name_count)) {
        keep_loaded(mark);
        for (size_t place = 0; place < names.size(); ++place) {
            const Symbol symbol{static_cast<uint16_t>(place % name_count), place >= name_count};
            names[place] = name_of(symbol);
            void*& next = next_functions[symbol.index][symbol.is_profiling];
            if (!load(next))
                replace_if(next, nullptr, definition_after_own(names[place], true));
            targets[place] = load(next);
        }
        rebind(names.items(), targets.items());
    }
    store(objects_rebound, objects);
}

} // namespace iogauge::intercept::mpi
