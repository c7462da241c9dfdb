#include "library/loader/libc.hpp"

#include "core/base/clock.hpp"
#include "library/loader/c_strings.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <tuple>
#include <unistd.h>

// The loader publishes its list of objects for debuggers: glibc's in `_r_debug`, and musl's in `_dl_debug_addr`.
#pragma weak _r_debug
extern "C" __attribute__((weak)) r_debug* _dl_debug_addr;

namespace iogauge::libc {
namespace {

constinit std::optional<LoadedObject> found_libc;
constinit decltype(&getauxval) libc_getauxval = nullptr;
constinit bool is_found = false;

// The objects that the program was linked with are never unloaded, so the search up to libc needs no lock. Threads
// that race here store the same values.
IOGAUGE_COLD void find_libc() {
    for (const link_map* map = first_object(); map && !found_libc; map = map->l_next) {
        const LoadedObject candidate(*map);
        if (candidate.definition("__libc_start_main") && candidate.definition("__errno_location"))
            found_libc = candidate;
        else if (void* clock = candidate.address_of(arch::vdso_clock_gettime))
            quick_clock_gettime = reinterpret_cast<decltype(quick_clock_gettime)>(clock);
    }
    libc_getauxval = reinterpret_cast<decltype(libc_getauxval)>(found_libc->address_of("getauxval"));
    store(is_found, true);
    if (is_supported())
        use_string_functions([](const char* name) { return found_libc->address_of(name); });
}

void* in_split_off_library(const char* name) {
    void* address = nullptr;
    for_each_loaded_object([&](const LoadedObject& library) {
        if (!address && (library.soname() == "libdl.so.2" || library.soname() == "libpthread.so.0"))
            address = library.address_of(name);
    });
    return address;
}

// Before glibc 2.34, a program that opens no library itself has no libdl.
bool has_dlopen() {
    constexpr int as_dlopen = INT32_MIN; // __RTLD_DLOPEN
    if (!IOGAUGE_LIBC(dlopen))
        if (auto* open = reinterpret_cast<void* (*)(const char*, int)>(object().address_of("__libc_dlopen_mode")))
            open("libdl.so.2", RTLD_NOW | as_dlopen);
    return IOGAUGE_LIBC(dlopen) != nullptr;
}

auto* libcs_dlsym() {
    return IOGAUGE_LIBC(dlsym);
}

void* forgetting_error(void* result) {
    if (!result)
        IOGAUGE_LIBC(dlerror)();
    return result;
}

} // namespace

const link_map* first_object() {
    return &_r_debug ? _r_debug.r_map : _dl_debug_addr->r_map;
}

const LoadedObject& object() {
    if (!load(is_found)) [[unlikely]]
        find_libc();
    return *found_libc;
}

bool is_supported() {
    std::ignore = object();
    return &_r_debug && libc_getauxval;
}

void* function(void*& known, const char* name) {
    if (!load(known)) {
        void* address = object().address_of(name);
        store(known, address ? address : in_split_off_library(name));
    }
    return load(known);
}

uintptr_t auxiliary_value(int type) {
    std::ignore = object();
    return libc_getauxval ? libc_getauxval(type) : 0;
}

uintptr_t page_size() {
    const uintptr_t size = auxiliary_value(AT_PAGESZ);
    return size != 0 ? size : arch::largest_page;
}

std::span<char* const> arguments() {
    // The stack starts with argc, argv and envp.
    auto* const* stack = static_cast<char** const*>(find_symbol("__libc_stack_end"));
    return stack ? std::span<char* const>(*stack + 1, reinterpret_cast<uintptr_t>((*stack)[0]))
                 : std::span<char* const>();
}

char** environment() {
    if (__environ)
        return __environ;
    // A call from .preinit_array comes before libc has set `environ`.
    const std::span<char* const> words = arguments();
    return words.data() ? const_cast<char**>(words.data()) + words.size() + 1 : nullptr;
}

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    using Register = int(void (*)(), void (*)(), void (*)(), void* owner);
    reinterpret_cast<Register*>(object().address_of("__register_atfork"))(before, in_parent, in_child, nullptr);
}

void* open_library(const char* path, int flags) {
    return has_dlopen() ? forgetting_error(IOGAUGE_LIBC(dlopen)(path, flags)) : nullptr;
}

void* symbol_in(void* library, const char* name) {
    return has_dlopen() ? forgetting_error(libcs_dlsym()(library, name)) : nullptr;
}

void remember_dlsym() {
    libcs_dlsym();
}

void close_library(void* library) {
    IOGAUGE_LIBC(dlclose)(library);
}

} // namespace iogauge::libc
