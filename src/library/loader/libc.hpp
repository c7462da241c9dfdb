// The C library's own functions, found in its symbol table. The library imports none, for two reasons: an import ties
// it to one C library and one version of that, and a sanitizer or another preloaded library can replace an import.
#pragma once

#include "core/base/atomic.hpp"
#include "library/loader/loaded_object.hpp"

// The function NAME of libc, or of libdl or libpthread before glibc 2.34. Null if there is none.
#define IOGAUGE_LIBC(name)                                                                                             \
    ([] {                                                                                                              \
        static constinit void* known = nullptr;                                                                        \
        return reinterpret_cast<decltype(&::name)>(::iogauge::libc::function(known, #name));                           \
    }())

#pragma GCC visibility push(hidden)
namespace iogauge::libc {

// The first entry of the loader's list of objects, which is the program.
const link_map* first_object();

// Returns libc. The result supports symbol lookups, but has no segment information.
const LoadedObject& object();

// False under musl, and under a glibc older than 2.16. The library then only passes calls on.
bool is_supported();

// `known` keeps the answer for the next time.
void* function(void*& known, const char* name);

// getauxval.
uintptr_t auxiliary_value(int type);
uintptr_t page_size();

// The words of the command line.
std::span<char* const> arguments();
// `environ`, also before libc has set it.
char** environment();

// pthread_atfork.
void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

// dlopen, dlsym and dlclose. They leave no error behind for the program's dlerror.
void* open_library(const char* path, int flags);
void* symbol_in(void* library, const char* name);
void close_library(void* library);

// Call before libc's symbol table is redirected. A later lookup would find the wrapper, which itself uses `symbol_in`.
void remember_dlsym();

} // namespace iogauge::libc
#pragma GCC visibility pop
