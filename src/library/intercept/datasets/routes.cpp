#include "library/intercept/datasets/routes.hpp"

#include "core/base/text.hpp"
#include "library/intercept/call.hpp"
#include "library/intercept/datasets/calls.hpp"
#include "library/intercept/rebind.hpp"
#include "library/loader/got.hpp"

// PnetCDF's bindings for Fortran and C++ alone call about a thousand of its functions.
#define IOGAUGE_DATASET_ROUTES 2048
IOGAUGE_NUMBERED_STUBS("iogauge_dataset_stubs", IOGAUGE_DATASET_ROUTES, "iogauge_dataset_call");
extern "C" __attribute__((visibility("hidden"))) const char iogauge_dataset_stubs[];

namespace iogauge::intercept::datasets {
namespace {

using Routes = std::array<Route, IOGAUGE_DATASET_ROUTES>;

// Each library is known by a function that all its versions have.
constexpr char markers[][20] = {"H5get_libversion", "nc_inq_libvers", "ncmpi_inq_libvers"};
constexpr uint32_t marker_hashes[] = {gnu_hash(markers[0]), gnu_hash(markers[1]), gnu_hash(markers[2])};

constinit Arena arena;
constinit Routes* routes = nullptr;
constinit uint32_t route_count = 0;
constinit Library* libraries = nullptr;
constinit bool is_routing = false;
constinit bool has_new_library = false;
constinit bool has_library = false;

Word stub_of(const Route& route) {
    return reinterpret_cast<Word>(iogauge_dataset_stubs) + (&route - routes->data()) * arch::numbered_stub_size;
}

// Null unless exactly one loaded object defines the name.
void* only_definition(const char* name) {
    void* found = nullptr;
    size_t count = 0;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (void* address = object.address_of(name)) {
            found = address;
            ++count;
        }
    });
    return count == 1 ? found : nullptr;
}

// Another tool may have replaced the function. Its library is then known only if just one copy is loaded.
Library* library_behind(DatasetLibrary kind, const void* target) {
    const char* name = markers[static_cast<size_t>(kind)];
    std::optional<LoadedObject> object = object_holding(target);
    if (object && !object->definition(name))
        object = object_holding(only_definition(name));
    if (!object)
        return nullptr;
    void* marker = object->address_of(name);
    for (Library* known = load(libraries); known; known = known->next)
        if (known->marker == marker)
            return known;
    Library found{.kind = kind, .marker = marker};
    if (!(kind == DatasetLibrary::hdf5 ? hdf5::find_questions : netcdf::find_questions)(found, *object))
        return nullptr;
    Library* library = arena.make<Library>();
    if (library)
        push_front(libraries, &(*library = found), &Library::next);
    return library;
}

// Until the loader has bound a call, it is taken to go to the only copy, if the caller keeps that loaded.
Library* library_needed_by(const LoadedObject& caller, DatasetLibrary kind) {
    const void* marker = only_definition(markers[static_cast<size_t>(kind)]);
    const std::optional<LoadedObject> library = marker ? object_holding(marker) : std::nullopt;
    return library && (caller == *library || caller.needs(*library)) ? library_behind(kind, marker) : nullptr;
}

void note_unseen_calls() {
    if (recording::Store* store = runtime::own_store())
        store->note(recording::datasets_unseen);
}

Route* route_to(Function function, const char* name, void* target, Word* lazy_entry, const LoadedObject& caller) {
    if (!load(routes))
        replace_if(routes, nullptr, arena.make<Routes>());
    if (!load(routes))
        return nullptr;
    for (Route& known : std::span(*routes).first(std::min<size_t>(load(route_count), routes->size())))
        if (load(known.target) == target && known.lazy_entry == lazy_entry && std::strcmp(known.name, name) == 0)
            return &known;
    const uint32_t index = fetch_add(route_count, 1);
    if (index >= routes->size())
        return nullptr;
    Route& route = (*routes)[index];
    route.function = function;
    TextBuilder(route.name) << name;
    route.lazy_entry = lazy_entry;
    route.library = lazy_entry ? library_needed_by(caller, function.library) : library_behind(function.library, target);
    store(route.target, target);
    return &route;
}

void route_entry(const LoadedObject& object, const char* name, Word& entry, bool is_call) {
    const bool may_match = (name[0] == 'H' && name[1] == '5') || (name[0] == 'n' && name[1] == 'c');
    const std::optional<Function> function = may_match ? function_named(name) : std::nullopt;
    auto* target = reinterpret_cast<void*>(load(entry));
    if (!function || !target || own_object().extent().holds(target))
        return;
    const bool is_lazy = is_call && object.extent().holds(target) && target != object.address_of(name);
    const bool asks_loader = is_lazy && arch::lazy_entries_can_be_called;
    if (is_lazy && !asks_loader)
        target = only_definition(name);
    const Route* route = target ? route_to(*function, name, target, asks_loader ? &entry : nullptr, object) : nullptr;
    if (!route || !overwrite(object, entry, stub_of(*route)))
        note_unseen_calls();
}

void route_objects_from(size_t first) {
    if (!rebinding_works())
        return note_unseen_calls();
    size_t place = 0;
    for_each_loaded_object([&](const LoadedObject& object) {
        if (place++ >= first && !object.is_own())
            for_each_function_entry(object, route_entry);
    });
}

// The loader has now bound the entry, in place of the stub. Calls of other threads have passed by meanwhile.
IOGAUGE_COLD void take_binding(Route& route, Word* entry) {
    const Word bound = load(*entry);
    if (bound == stub_of(route))
        return;
    const int saved_errno = errno;
    store(route.library, library_behind(route.function.library, reinterpret_cast<void*>(bound)));
    store(route.target, reinterpret_cast<void*>(bound));
    store(route.lazy_entry, nullptr);
    store(*entry, stub_of(route));
    errno = saved_errno;
}

} // namespace

Word pass_on(Route& route, const Arguments& arguments) {
    using Target = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
    Word* lazy_entry = load(route.lazy_entry);
    const Word result = std::apply(reinterpret_cast<Target>(load(route.target)), arguments);
    if (lazy_entry) [[unlikely]]
        take_binding(route, lazy_entry);
    return result;
}

extern "C" __attribute__((visibility("hidden"), used)) Word
iogauge_dataset_call(uint32_t number, const Arguments& arguments, const void* caller) {
    return measure((*routes)[number], arguments, caller);
}

void note_object(const LoadedObject& object) {
    for (size_t index = 0; index < std::size(markers); ++index) {
        const void* marker = object.may_define(marker_hashes[index]) ? object.address_of(markers[index]) : nullptr;
        if (!marker)
            continue;
        store(has_new_library, true);
        // A library that is loaded again at the same address gives out the same handles again.
        for (Library* library = load(libraries); library; library = library->next)
            if (library->marker == marker)
                fetch_add(library->epoch, 1);
    }
}

void route_last_objects(size_t count) {
    if (!load(is_routing))
        return;
    // Objects that were loaded before a library may have calls that are still to be bound to it.
    if (exchange(has_new_library, false)) {
        store(has_library, true);
        route_objects_from(0);
    } else if (load(has_library) && count != 0) {
        size_t all = 0;
        for_each_loaded_object([&](const LoadedObject&) { ++all; });
        route_objects_from(all - std::min(all, count));
    }
}

void start_routing() {
    if (monitor.settings.rebinding == runtime::Switch::off || exchange(is_routing, true))
        return;
    for_each_loaded_object(note_object);
    route_last_objects(0);
}

} // namespace iogauge::intercept::datasets
