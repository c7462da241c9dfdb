// The functions that the wrappers stand in front of.
#pragma once

#include "base/atomic.hpp"

#include <cstddef>
#include <span>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

enum class Entry : uint16_t {
#define IOGAUGE_ENTRY(name) name,
#include "generated_entries.inc"
#undef IOGAUGE_ENTRY
    count
};

// Sorted; an Entry is an index into this.
std::span<const char* const> entry_names();

// Whether the loader finds this library's functions before libc's, so that calls arrive without rebinding.
bool precedes_libc();

// Looks up every function at once, so that no later call, in a signal handler perhaps, needs the loader's lock.
void resolve_real_functions();

// Null if there is none.
extern constinit void* real_functions[static_cast<size_t>(Entry::count)];
void* resolve_real_function(Entry entry);

// Points at a true value while a wrapper may do the simple case of read, write or fwrite itself: libc's are the next
// definitions, and there is no other thread that could cancel this one or hold a stream.
extern constinit const char* may_skip_libc;

template <class Function>
IOGAUGE_INLINE Function* real(Entry entry) {
    void* address = real_functions[static_cast<size_t>(entry)];
    if (!address) [[unlikely]]
        address = resolve_real_function(entry);
    return reinterpret_cast<Function*>(address);
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
