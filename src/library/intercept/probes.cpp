#include "library/intercept/probes.hpp"

#include "core/base/mapped_vector.hpp"
#include "library/intercept/call.hpp"
#include "library/intercept/datasets/routes.hpp"
#include "library/intercept/mpi/engage.hpp"
#include "library/intercept/rebind.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/account.hpp"

#include <dlfcn.h>

namespace iogauge::intercept {
namespace {

// The number of objects loaded at startup. They come first in the loader's list and are visible to every object.
constinit size_t linked_objects = 0;
constinit uint64_t objects_answered = 0;
constinit bool may_have_new_objects = false;
constinit bool has_hidden_exports = false;
constinit bool constructed = false;

bool is_switched_off() {
    return monitor.settings.rebinding == runtime::Switch::off;
}

// Whether the loader searches `definer` for the symbols of `user`, because one dlopen brought or needed both.
bool share_a_scope(const LoadedObject& user, const LoadedObject& definer) {
    MappedVector<std::optional<LoadedObject>> all;
    for_each_loaded_object([&](const LoadedObject& object) { std::ignore = all.push_back(object); });
    MappedVector<const LoadedObject*> found;
    const auto is_found = [&](const LoadedObject& object) {
        return std::ranges::any_of(found.items(), [&](const LoadedObject* other) { return *other == object; });
    };
    // Adds to `found` each object that is related to one in it, until it holds the definer.
    const auto spread = [&](auto is_related) {
        for (size_t index = 0; index < found.size() && !is_found(definer); ++index)
            for (const auto& object : all.items())
                if (is_related(*found[index], *object) && !is_found(*object))
                    std::ignore = found.push_back(&*object);
    };
    std::ignore = found.push_back(&user);
    spread([](const LoadedObject& known, const LoadedObject& other) { return other.needs(known); });
    spread([](const LoadedObject& known, const LoadedObject& other) { return known.needs(other); });
    return is_found(definer);
}

// Whether a symbol lookup would find `name` in an object after this library. `user` is given if the lookup also covers
// the libraries that were opened together with `user`.
bool exists_further_on(const char* name, const LoadedObject* user, bool by_dlsym) {
    size_t place = 0;
    bool follows_own = false;
    bool is_linked = false;
    bool is_opened = false;
    bool is_in_scope = false;
    for_each_loaded_object([&](const LoadedObject& object) {
        const bool was_linked = place++ < linked_objects;
        if (follows_own && !is_linked && (by_dlsym ? object.has_default_definition(name) : !!object.definition(name))) {
            (was_linked ? is_linked : is_opened) = true;
            is_in_scope = is_in_scope || (!was_linked && user && share_a_scope(*user, object));
        }
        follows_own = follows_own || object.is_own();
    });
    // Only the loader knows whether a library was opened with RTLD_GLOBAL.
    return is_linked || is_in_scope || (is_opened && libc::symbol_in(RTLD_NEXT, name));
}

bool is_own_interface(std::string_view name) {
    return name.starts_with("iogauge_") || name == "__gmon_start__";
}

void answer_weak_references(const LoadedObject& object) {
    if (!object.is_own())
        unbind_weak_references(object, [](const char* name, const LoadedObject& user) {
            return !is_own_interface(name) && !exists_further_on(name, &user, false);
        });
}

bool is_in_linked_object(const void* address) {
    // A library's initialisation code lies between its base address and its dynamic section.
    const link_map* map = libc::first_object();
    for (size_t place = 0; place < linked_objects; ++place, map = map->l_next)
        if (map->l_addr <= reinterpret_cast<uintptr_t>(address) && address < map->l_ld)
            return true;
    return false;
}

// Call this only while dlopen is initialising a library. At that point all new objects are relocated, and the loader's
// list cannot change.
void answer_new_objects() {
    const uint64_t loaded = objects_loaded();
    const uint64_t count = loaded - exchange(objects_answered, loaded);
    uint64_t added = count;
    const link_map* map = libc::first_object();
    while (added != 0 && map->l_next)
        map = map->l_next;
    for (; added != 0 && map; --added, map = map->l_prev)
        if (const auto object = describe_object(*map, map->l_addr)) {
            answer_weak_references(LoadedObject(*object));
            note_if_go(LoadedObject(*object));
            datasets::note_object(LoadedObject(*object));
        }
    datasets::route_last_objects(count);
}

// Handles a library that was built without the C start files and so does not call __gmon_start__. `handle` is the
// library's link_map, and keeps the library loaded.
void answer_opened_library(void* handle) {
    static constinit void* last_handle = nullptr;
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || (load(last_handle) == handle && !load(may_have_new_objects)))
        return;
    const auto& map = *static_cast<const link_map*>(handle);
    const auto object = LoadedObject(map).has_start_files() ? std::nullopt : describe_object(map, map.l_addr);
    if (!object)
        return;
    store(may_have_new_objects, false);
    answer_weak_references(LoadedObject(*object));
    store(last_handle, handle);
}

// Hides a symbol from dlsym by marking it as an old version; references that name no version still find it. The linker
// script makes the version table writable for this purpose.
void set_hidden(const LoadedObject& own, const Elf64_Sym& symbol, bool hidden) {
    constexpr uint16_t no_version = 1;
    constexpr uint16_t old_first_version = 2 | LoadedObject::old_version;
    auto& version = const_cast<uint16_t&>(*own.version_of(symbol));
    if (replace_if(version, hidden ? no_version : old_first_version, hidden ? old_first_version : no_version) && hidden)
        store(has_hidden_exports, true);
}

void hide_all() {
    const LoadedObject own = own_object();
    for (const Elf64_Sym& symbol : own.definitions())
        set_hidden(own, symbol, true);
}

// References to libgomp and the like name a version, and must find the wrappers if dlopen brings such a library.
// References to MPI name none, so those wrappers stay hidden from a thread that is inside dlsym at this moment.
void reveal_versioned() {
    const LoadedObject own = own_object();
    for (const Elf64_Sym& symbol : own.definitions())
        if (const std::string_view name = own.name_of(symbol); !name.starts_with("MPI_") && !name.starts_with("PMPI_"))
            set_hidden(own, symbol, false);
}

// A program that looks up libc's own dlsym can bypass the wrapper, so every symbol must be hidden or revealed in
// advance.
void prepare_for_direct_dlsym(std::string_view wanted) {
    if (wanted != "dlsym" || is_switched_off() || !libc::is_supported())
        return;
    const LoadedObject own = own_object();
    for (const Elf64_Sym& symbol : own.definitions())
        if (const char* name = own.name_of(symbol); !is_own_interface(name))
            set_hidden(own, symbol, !exists_further_on(name, nullptr, true));
}

// AddressSanitizer aborts unless its runtime is the first library, so it is shown the list without this library.
int iterate_without_own(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
    std::pair wanted{visit, data};
    return real<decltype(dl_iterate_phdr)>(Entry::dl_iterate_phdr)(
        [](dl_phdr_info* info, size_t size, void* argument) {
            const auto& [function, its_data] = *static_cast<decltype(wanted)*>(argument);
            return LoadedObject(*info).is_own() ? 0 : function(info, size, its_data);
        },
        &wanted);
}

} // namespace

void answer_first_probes() {
    if (is_switched_off())
        return;
    if (precedes_libc()) // otherwise this library may itself come from dlopen
        for_each_loaded_object([](const LoadedObject&) { ++linked_objects; });
    objects_answered = objects_loaded();
    for_each_loaded_object(answer_weak_references);
    if (!libc::is_supported()) // nothing will be measured, so nothing that is loaded later needs the wrappers
        hide_all();
}

void note_if_go(const LoadedObject& object) {
    // Go's runtime opens and closes files with its own system calls. A program that also has C code exports this.
    if (!object.definition("crosscall2"))
        return;
    monitor.process.open_files.verify_each_use();
    if (object.definition("crosscall2") == LoadedObject(*libc::first_object()).definition("crosscall2"))
        monitor.language = recording::Language::go;
}

void note_constructed() {
    store(constructed, true);
}

// The start files of every library call this function, if there is one, after relocation and before its constructors.
extern "C" IOGAUGE_EXPORT void iogauge_before_constructors() asm("__gmon_start__");
void iogauge_before_constructors() {
    const int saved_errno = errno;
    start_library();
    if (!is_switched_off() && !is_in_linked_object(__builtin_return_address(0))) {
        answer_new_objects();
        note_loaded_objects();
    }
    errno = saved_errno;
}

#define IOGAUGE_CHOOSER extern "C" __attribute__((visibility("hidden"), used)) void*

IOGAUGE_CHOOSER iogauge_before_dlopen(const char*, int flags) {
    runtime::count_library_open();
    // Such a library finds libc's functions before the wrappers.
    if ((flags & RTLD_DEEPBIND) != 0)
        monitor.process.open_files.verify_each_use();
    if (load(has_hidden_exports) && libc::is_supported() && exchange(has_hidden_exports, false))
        reveal_versioned();
    store(may_have_new_objects, true);
    return reinterpret_cast<void*>(real<void()>(Entry::dlopen));
}

// A library in another namespace has a libc of its own.
IOGAUGE_CHOOSER iogauge_before_dlmopen(Lmid_t space, const char* path, int flags) {
    if (space != LM_ID_BASE)
        monitor.process.open_files.verify_each_use();
    iogauge_before_dlopen(path, flags);
    return reinterpret_cast<void*>(real<void()>(Entry::dlmopen));
}

IOGAUGE_CHOOSER iogauge_before_dlsym(void* handle, const char* name, void*, const void* caller) {
    const int saved_errno = errno;
    start_library();
    auto* next = reinterpret_cast<void*>(real<void()>(Entry::dlsym));
    if (!is_switched_off() && libc::is_supported()) {
        answer_opened_library(handle);
        if (handle != RTLD_DEFAULT)
            prepare_for_direct_dlsym(name);
        const LoadedObject own = own_object();
        if (const Elf64_Sym* symbol = own.definition(name); symbol && !std::string_view(name).starts_with("iogauge_")) {
            const auto user = handle == RTLD_DEFAULT ? object_holding(caller) : std::nullopt;
            set_hidden(own, *symbol, !exists_further_on(name, user ? &*user : nullptr, true));
            if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && mpi::may_give_wrapper(name, caller))
                next = reinterpret_cast<void*>(&mpi::wrapper_by_handle);
        }
    }
    errno = saved_errno;
    return next;
}

IOGAUGE_CHOOSER iogauge_before_dlvsym(void*, const char* name) {
    const int saved_errno = errno;
    start_library();
    prepare_for_direct_dlsym(name);
    errno = saved_errno;
    return reinterpret_cast<void*>(real<void()>(Entry::dlvsym));
}

IOGAUGE_CHOOSER iogauge_before_listing(void*, void*, void*, const void* caller) {
    if (!load(constructed)) [[unlikely]]
        if (const auto object = object_holding(caller); object && object->definition("__asan_init"))
            return reinterpret_cast<void*>(&iterate_without_own);
    return reinterpret_cast<void*>(real<void()>(Entry::dl_iterate_phdr));
}

} // namespace iogauge::intercept

// These functions behave differently depending on their return address, so the wrappers must not add a stack frame.
IOGAUGE_FRAMELESS_WRAPPER("dlopen", "iogauge_before_dlopen");
IOGAUGE_FRAMELESS_WRAPPER("dlmopen", "iogauge_before_dlmopen");
IOGAUGE_FRAMELESS_WRAPPER("dlsym", "iogauge_before_dlsym");
IOGAUGE_FRAMELESS_WRAPPER("dlvsym", "iogauge_before_dlvsym");
IOGAUGE_FRAMELESS_WRAPPER("dl_iterate_phdr", "iogauge_before_listing");
