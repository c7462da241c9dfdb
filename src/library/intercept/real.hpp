// The functions that the wrappers stand in front of.
#pragma once

#include "core/base/atomic.hpp"

#include <cstddef>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

enum class Entry : uint16_t {
#define IOGAUGE_ENTRY(name) name,
#include "generated_entries.inc"
#undef IOGAUGE_ENTRY
    count
};

// Redirects calls to the wrappers when this library does not precede libc, or liburing. Returns false if some calls
// will still bypass them.
bool rebind_entries();

// Whether the loader finds this library's functions before libc's, so that calls arrive without rebinding.
bool precedes_libc();

// Does every lookup that needs the loader's lock now, because a later call may be in a signal handler and cannot take
// it.
void resolve_real_functions();

// Null if there is none, or it has not been needed yet.
extern constinit void* real_functions[static_cast<size_t>(Entry::count)];
void* resolve_real_function(Entry entry);

template <class Function>
IOGAUGE_INLINE Function* real(Entry entry) {
    void* address = real_functions[static_cast<size_t>(entry)];
    if (!address) [[unlikely]]
        address = resolve_real_function(entry);
    return reinterpret_cast<Function*>(address);
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
