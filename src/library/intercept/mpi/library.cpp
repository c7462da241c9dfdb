#include "library/intercept/mpi/library.hpp"

#include "core/base/mapped_vector.hpp"
#include "core/base/text.hpp"
#include "library/intercept/mpi/engage.hpp"
#include "library/intercept/real.hpp"
#include "library/intercept/rebind.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/mpi.hpp"

#include <cstdlib>
#include <dlfcn.h>

namespace iogauge::intercept::mpi {
namespace {

// The names are sorted. They are arrays because each pointer would cost a relocation at the start of every program.
constexpr char profiling_names[][36] = {
#include "library/intercept/mpi/generated_mpi_symbols.inc"
};
constexpr size_t name_count = std::size(profiling_names);

// Every MPI library defines this, and tools that wrap MPI do not.
constexpr const char* mpi_marker_name = "PMPI_Type_size";

// These are relative to the folder of libiogauge.so: the first for an installation, the second for the build tree.
constexpr char back_end_folders[][24] = {"iogauge/", "library/intercept/mpi/"};

// The number of objects loaded at startup. They come first in the loader's list and are visible to every caller.
constinit size_t linked_objects = 0;
constinit AddressRange own_code;
// The address of `mpi_marker_name` in the one MPI library whose calls are counted.
constinit const void* measured_marker = nullptr;

// Whether this library comes after MPI or libc in the lookup order, so that the loader binds calls to them directly.
bool comes_too_late() {
    bool seen_mpi = false;
    bool follows_mpi = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        seen_mpi = seen_mpi || object.definition(mpi_marker_name);
        follows_mpi = follows_mpi || (object.is_own() && seen_mpi);
    });
    return follows_mpi || !precedes_libc();
}

void keep_loaded(const void* address) {
    if (const auto object = object_holding(address); object && object->path()[0] != '\0')
        libc::open_library(object->path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// Another library's constructor may call MPI before this one's has run.
void note_linked_objects() {
    static constinit bool noted = false;
    if (load(noted))
        return;
    size_t objects = 0;
    const void* marker = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        ++objects;
        marker = marker ? marker : object.address_of(mpi_marker_name);
        if (object.is_own())
            own_code = object.extent();
    });
    if (precedes_libc()) { // otherwise this library may itself come from dlopen
        linked_objects = objects;
        replace_if(measured_marker, nullptr, marker);
    }
    store(noted, true);
}

// Returns the position in load order of the object that holds `address`, or the number of objects if none does.
size_t load_order_of(const void* address) {
    size_t earlier = 0;
    bool found = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        found = found || object.extent().holds(address);
        earlier += found ? 0 : 1;
    });
    return earlier;
}

void* unless_own(void* address) {
    return own_code.holds(address) ? nullptr : address;
}

// Searches the library that holds `address`, and those that it needs.
void* definition_near(const void* address, const char* name) {
    const auto object = object_holding(address);
    void* library =
        object && object->path()[0] != '\0' ? libc::open_library(object->path(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (!library)
        return nullptr;
    void* definition = libc::symbol_in(library, name);
    libc::close_library(library);
    return unless_own(definition);
}

// Returns the definition to which the loader would have bound `name` for `caller`. Returns null if the caller can see
// none, which can happen when a tail call hides the true caller.
void* definition_for(const void* caller, const char* name) {
    void* global = unless_own(libc::symbol_in(comes_too_late() ? RTLD_DEFAULT : RTLD_NEXT, name));
    // Open MPI makes its symbols global only in MPI_Init. Libraries that were loaded earlier were bound without them.
    static constinit size_t bound_without_mpi = 0;
    if (!libc::symbol_in(RTLD_DEFAULT, mpi_marker_name))
        store(bound_without_mpi, load_order_of(nullptr));
    if (global && load_order_of(caller) >= std::max(load_order_of(global), load(bound_without_mpi)))
        return global;
    void* local = definition_near(caller, name);
    return local ? local : global;
}

// Chooses the route to a function that was loaded by dlopen, since several such libraries may define it.
Route choose_route(const char* name, const void* caller, void* first) {
    void* next = definition_for(caller, name);
    if (!next)
        next = definition_near(load(measured_marker), name);
    if (!next)
        next = first;
    keep_loaded(next);
    const void* marker = definition_near(next, mpi_marker_name);
    // A tool, or the program itself, may define the function without depending on an MPI library.
    if (!marker && next == libc::symbol_in(RTLD_DEFAULT, name))
        marker = libc::symbol_in(RTLD_DEFAULT, mpi_marker_name);
    if (!marker)
        return {next, Route::serial_stub};
    replace_if(measured_marker, nullptr, marker);
    return {next, load(measured_marker) == marker ? Route::measured_mpi : Route::second_mpi};
}

// An entry is valid until another object is loaded, possibly at the caller's address. Threads that race store the same
// values.
struct KnownRoute {
    uint64_t objects;
    Route route;
};
constinit HandleMap<HandleMap<KnownRoute>> known_routes IOGAUGE_APART; // by function, then by caller

KnownRoute* known_route(void* const& function, const void* caller) {
    auto* by_caller = known_routes.find_or_add(reinterpret_cast<uintptr_t>(&function), runtime::mpi_arena);
    return by_caller ? by_caller->find_or_add(reinterpret_cast<uintptr_t>(caller), runtime::mpi_arena) : nullptr;
}

void* open_back_end_file(const char* file_name) {
    char path[PATH_MAX + sizeof back_end_folders];
    if (!IOGAUGE_LIBC(realpath)(own_path(), path))
        return nullptr;
    const std::span<char> after_folder = std::span(path).subspan(std::string_view(path).rfind('/') + 1);
    for (const char* folder : back_end_folders) {
        TextBuilder(after_folder) << folder << file_name;
        if (void* module = libc::open_library(path, RTLD_NOW | RTLD_LOCAL))
            return module;
    }
    return nullptr;
}

// A library's name does not tell its binary interface: Cray and MVAPICH give MPICH other names, and Open MPI once had
// MPICH's. What it exports does tell. Behind a library that translates between interfaces, a known MPI is loaded but is
// not the one that is called, so only the object that has the marker is asked.
const char* back_end_for(const LoadedObject& library) {
    if (library.definition("ompi_mpi_comm_world"))
        return "openmpi.so";
    if (library.definition("MPIR_Dup_fn") && library.definition("MPI_UNWEIGHTED"))
        return "mpich.so";
    // An MPI 5 that has an interface of its own defines this too, and gives the version -1.
    int major = 0;
    int minor = 0;
    if (auto* abi_version = reinterpret_cast<int (*)(int*, int*)>(library.address_of("PMPI_Abi_get_version")))
        abi_version(&major, &minor);
    return major == 1 ? "mpi_abi.so" : nullptr;
}

std::optional<LoadedObject> measured_library() {
    replace_if(measured_marker, nullptr, static_cast<const void*>(find_symbol(mpi_marker_name)));
    const void* marker = load(measured_marker);
    return marker ? object_holding(marker) : std::nullopt;
}

// A program that names one of a library's variables may hold the copy of it that both use.
void* find_in_mpi(void* library, const char* name) {
    void* copy =
        std::string_view(name).starts_with("PMPI_") ? nullptr : LoadedObject(*libc::first_object()).address_of(name);
    return copy ? copy : static_cast<const LoadedObject*>(library)->address_of(name);
}

const BackEnd* find_back_end() {
    auto library = measured_library();
    const char* name = library ? back_end_for(*library) : nullptr;
    void* module = name ? open_back_end_file(name) : nullptr;
    auto* open = reinterpret_cast<OpenBackEnd*>(module ? libc::symbol_in(module, open_back_end_name) : nullptr);
    return open ? open(&*library, find_in_mpi) : nullptr;
}

} // namespace

constinit void* next_functions[name_count][2] IOGAUGE_APART = {};
constinit BackEnd back_end = {};
constinit bool back_end_loaded = false;
constinit bool has_seen_init = false;

const char* name_of(Symbol symbol) {
    return profiling_names[symbol.index] + (symbol.is_profiling ? 0 : 1);
}

void* find_next(const char* name) {
    return definition_after_own(name, comes_too_late());
}

Route find_route(void*& common, const char* name, const void* caller) {
    // If the last function that was called ends in a tail call to another MPI function, the return address lies in this
    // library. That last function is then the true caller.
    static constinit thread_local const void* last_reached __attribute__((tls_model("initial-exec"))) = nullptr;
    note_linked_objects();
    if (own_code.holds(caller))
        caller = last_reached;

    const uint64_t objects = objects_loaded();
    KnownRoute* known = known_route(common, caller);
    if (known && load(known->objects) == objects) {
        last_reached = known->route.next;
        return known->route;
    }

    const int saved_errno = errno;
    Route route{find_next(name)};
    keep_loaded(route.next);
    if (route.next && load_order_of(route.next) < linked_objects)
        store(common, route.next);
    else if (route.next)
        route = choose_route(name, caller, route.next);
    if (known) {
        known->route = route;
        store(known->objects, objects);
    }
    last_reached = route.next;
    errno = saved_errno;
    return route;
}

bool may_give_wrapper(const char* name, const void* caller) {
    if (!std::string_view(name).starts_with("MPI_") || runtime::monitor.idle || !precedes_libc())
        return false;
    // A tool that wraps the function is looking for the real one.
    const auto asker = object_holding(caller);
    return !asker || !asker->definition(name);
}

void* wrapper_by_handle(void* library, const char* name) {
    void* found = real<void*(void*, const char*)>(Entry::dlsym)(library, name);
    // The wrapper must lead to the very function that was asked for, which it does if there is no other.
    size_t definitions = 0;
    for_each_loaded_object(
        [&](const LoadedObject& object) { definitions += !object.is_own() && object.definition(name); });
    const auto holder = found && definitions == 1 ? object_holding(found) : std::nullopt;
    return holder && holder->definition(mpi_marker_name) ? own_object().address_of(name) : found;
}

void note_if_bypassed() {
    if (has_seen_init || !runtime::fork_gate.is_first_process || !find_symbol(mpi_marker_name))
        return;
    // A library that translates for another may have to load that one to answer, so only a known MPI is asked.
    const auto library = object_holding(find_symbol(mpi_marker_name));
    auto* ask = reinterpret_cast<int (*)(int*)>(
        library && back_end_for(*library) ? library->address_of("PMPI_Initialized") : nullptr);
    if (int is_initialised = 0; ask && ask(&is_initialised) == 0 && is_initialised != 0)
        runtime::monitor.process.store.note(recording::mpi_unseen);
}

void survey_program() {
    note_linked_objects();
}

void try_loading_back_end() {
    static constinit bool begun = false;
    static constinit bool ended = false;
    if (exchange(begun, true)) {
        kernel::await_briefly([] { return load(ended); });
        return;
    }
    if (const BackEnd* found = find_back_end()) {
        back_end = *found;
        store(back_end_loaded, true);
    }
    store(ended, true);
}

void engage() {
    static constinit uint64_t objects_rebound = 0;
    const uint64_t objects = objects_loaded();
    if (runtime::monitor.settings.rebinding == runtime::Switch::off || load(objects_rebound) == objects)
        return;
    MappedVector<const char*> names;
    MappedVector<void*> targets;
    const void* marker = find_symbol(mpi_marker_name);
    if (marker && comes_too_late() && names.grow_to(2 * name_count) && targets.grow_to(2 * name_count)) {
        keep_loaded(marker);
        const bool is_common = libc::symbol_in(RTLD_DEFAULT, mpi_marker_name) == marker;
        for (size_t place = 0; place < names.size(); ++place) {
            const Symbol symbol{static_cast<uint16_t>(place % name_count), place >= name_count};
            names[place] = name_of(symbol);
            void*& next = next_functions[symbol.index][symbol.is_profiling];
            targets[place] = load(next) ? load(next) : definition_after_own(names[place], true);
            if (is_common)
                replace_if(next, nullptr, targets[place]);
        }
        rebind(names.items(), targets.items());
    }
    store(objects_rebound, objects);
}

} // namespace iogauge::intercept::mpi
