#include "library/intercept/openmp/runtimes.hpp"

#include "core/base/handle_map.hpp"
#include "library/loader/got.hpp"
#include "library/loader/libc.hpp"

#include <cerrno>
#include <cstdlib>
#include <dlfcn.h>

namespace iogauge::intercept::openmp {
namespace {

// The names are arrays because each pointer would cost a relocation at the start of every program.
constexpr char names[][52] = {
#include "library/intercept/regions/generated_openmp_names.inc"
};

// Every runtime defines this, and tools that wrap one do not.
constexpr const char* runtime_marker_name = "omp_get_num_procs";

} // namespace

struct Runtime {
    AddressRange extent;
    const void* marker = nullptr;
    bool is_llvms = false;
    Runtime* next = nullptr;
    void* functions[std::size(names)] = {};
};

namespace {

// An entry is valid until another object is loaded, possibly at the caller's address. Threads that race store the same
// values.
struct Binding {
    uint64_t objects;
    const Runtime* runtime; // null if the caller has none of its own
    AddressRange code;
};

struct ThreadRoutes {
    Team team;
    const Runtime* last = nullptr;
    const Runtime* locked[4] = {}; // by depth of critical section
    size_t locks = 0;
};

constinit Arena arena;
constinit Runtime* runtimes = nullptr;
constinit const Runtime* common = nullptr; // the one that every caller reaches, if that is certain
constinit HandleMap<Binding> bindings IOGAUGE_APART;
constinit thread_local ThreadRoutes routes __attribute__((tls_model("initial-exec")));

void find_functions(Runtime& runtime, const LoadedObject& library) {
    // Other tools that are preloaded after this one stay in the chain.
    bool follows_own = false;
    bool follows_libc = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        follows_libc = follows_libc || object.is_libc() || is_runtime(object);
        for (size_t index = 0; follows_own && !follows_libc && index < std::size(names); ++index)
            if (!runtime.functions[index])
                runtime.functions[index] = object.address_of(names[index]);
        follows_own = follows_own || object.is_own();
    });
    for (size_t index = 0; index < std::size(names); ++index)
        if (!runtime.functions[index])
            runtime.functions[index] = library.address_of(names[index]);
}

// Null unless `address` is in a runtime.
const Runtime* runtime_holding(const void* address) {
    const auto library = address ? object_holding(address) : std::nullopt;
    if (!library || !is_runtime(*library))
        return nullptr;
    const AddressRange extent = library->extent();
    const void* marker = library->address_of(runtime_marker_name);
    for (const Runtime* known = load(runtimes); known; known = known->next)
        if (known->marker == marker && known->extent.start == extent.start && known->extent.size == extent.size)
            return known;
    static constinit Runtime first IOGAUGE_APART; // so that the usual program needs no more memory
    static constinit bool first_taken = false;
    Runtime* runtime = exchange(first_taken, true) ? arena.make<Runtime>() : &first;
    if (!runtime)
        return nullptr;
    runtime->extent = extent;
    runtime->marker = marker;
    runtime->is_llvms = is_llvms_runtime(*library);
    find_functions(*runtime, *library);
    push_front(runtimes, runtime, &Runtime::next);
    return runtime;
}

// Finds the object's runtime from where the loader bound those of its OpenMP calls that have no wrapper.
const Runtime* runtime_bound_to(const LoadedObject& object) {
    const Runtime* found = nullptr;
    for_each_function_entry(object, [&](const LoadedObject&, std::string_view name, const uintptr_t& entry, bool) {
        if (!found && (name.starts_with("omp_") || name.starts_with("GOMP_")))
            found = runtime_holding(reinterpret_cast<void*>(load(entry)));
    });
    return found;
}

// Returns the runtime to which the loader would bind the object's calls now, or null if there is none.
const Runtime* runtime_in_scope_of(const LoadedObject& object) {
    void* marker = libc::symbol_in(RTLD_DEFAULT, runtime_marker_name);
    if (void* library =
            marker || object.path()[0] == '\0' ? nullptr : libc::open_library(object.path(), RTLD_LAZY | RTLD_NOLOAD)) {
        marker = libc::symbol_in(library, runtime_marker_name);
        libc::close_library(library);
    }
    return runtime_holding(marker);
}

// A worker thread must not call dlopen or dlsym, because its master may be in a library's constructor and hold the
// loader's lock.
IOGAUGE_COLD const Runtime* choose_runtime(const std::optional<LoadedObject>& caller, bool starts_team) {
    size_t count = 0;
    const void* marker = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (is_runtime(object) && ++count == 1)
            marker = object.address_of(runtime_marker_name);
    });
    if (count == 1) {
        const Runtime* only = runtime_holding(marker);
        if (starts_team && !routes.team.runtime) {
            // A successful dlsym also keeps the runtime loaded.
            if (libc::symbol_in(RTLD_DEFAULT, runtime_marker_name) == marker)
                store(common, only);
        }
        return only;
    }
    if (!caller || caller->is_own())
        return nullptr;
    if (is_runtime(*caller)) // the runtime ran a task that ended in a tail call
        return runtime_holding(caller->address_of(runtime_marker_name));
    if (const Runtime* bound = runtime_bound_to(*caller))
        return bound;
    return starts_team || !routes.team.runtime ? runtime_in_scope_of(*caller) : nullptr;
}

Binding binding_of(const void* caller, bool starts_team) {
    const uint64_t objects = routes.team.runtime && !starts_team ? routes.team.objects : objects_loaded();
    Binding* known = bindings.find_or_add(reinterpret_cast<uintptr_t>(caller), arena);
    if (known && load(known->objects) >= objects)
        return *known;
    const int saved_errno = errno;
    const auto object = object_holding(caller);
    const Binding binding{objects, choose_runtime(object, starts_team), object ? object->extent() : AddressRange{}};
    if (known) {
        known->runtime = binding.runtime;
        known->code = binding.code;
        store(known->objects, objects);
    }
    errno = saved_errno;
    return binding;
}

// This is the fallback when the caller's runtime is unknown or lacks the function. Returns null if no runtime has it.
IOGAUGE_COLD const Runtime* any_runtime_with(uint16_t function) {
    const void* found = nullptr;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (!found && is_runtime(object))
            found = object.address_of(names[function]);
    });
    return runtime_holding(found);
}

// For a program with stubs in place of a runtime, or one that was linked without the runtime that it calls.
IOGAUGE_COLD void* last_resort(const char* name) {
    if (void* stub = definition_after_own(name))
        return stub;
    const int saved_errno = errno;
    libc::open_library("libgomp.so.1", RTLD_LAZY);
    void* function = definition_after_own(name);
    if (!function) // as the loader ends a program that calls an undefined function
        IOGAUGE_LIBC(abort)();
    errno = saved_errno;
    return function;
}

// A tail call hides its caller. Calls that can be tail calls, such as the end of a critical section, therefore go to
// the runtime in which their construct began.
const Runtime* runtime_for(Request request, Team* started) {
    ThreadRoutes& own = routes;
    if (request.role == Role::critical_end && own.locks != 0 && --own.locks < std::size(own.locked))
        return own.locked[own.locks];
    if (!started && own.team.code.holds(request.caller))
        return own.team.runtime;
    if (request.role == Role::work_end && own.last)
        return own.last;
    const Binding binding = binding_of(request.caller, started != nullptr);
    if (started)
        *started = {nullptr, binding.code, binding.objects};
    return binding.runtime ? binding.runtime : own.team.runtime;
}

Route find_route(Request request, Team* started) {
    const Runtime* runtime = runtime_for(request, started);
    if (!runtime || !runtime->functions[request.function]) [[unlikely]]
        runtime = any_runtime_with(request.function);
    if (!runtime) [[unlikely]]
        return {last_resort(names[request.function]), false, false};
    if (started)
        started->runtime = runtime;
    else
        routes.last = runtime;
    if (request.role == Role::critical_start && routes.locks++ < std::size(routes.locked))
        routes.locked[routes.locks - 1] = runtime;
    return {runtime->functions[request.function], !runtime->is_llvms, true};
}

} // namespace

Route route_of(Request request, Team* team) {
    const Runtime* runtime = load(common);
    if (runtime && runtime->functions[request.function]) [[likely]]
        return {runtime->functions[request.function], !runtime->is_llvms, false};
    return find_route(request, team);
}

Team join(const Team& team) {
    return std::exchange(routes.team, team);
}

bool is_runtime(const LoadedObject& object) {
    return object.definition(runtime_marker_name) != nullptr;
}

bool is_llvms_runtime(const LoadedObject& object) {
    return object.definition("__kmpc_fork_call") != nullptr;
}

} // namespace iogauge::intercept::openmp
