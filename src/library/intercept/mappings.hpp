// The formulas of events/entry_points.tsv for calls on memory. Allocators make them often, and before anything else
// has run, so those that cannot concern a file are passed straight on.
#pragma once

#include "library/intercept/descriptors.hpp"
#include "library/runtime/mappings.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

IOGAUGE_INLINE bool may_concern_file(long number, long advice, long flags) {
    const bool has_mappings = load(monitor.process.mappings) || load(monitor.process.rings);
    if (number == SYS_mmap)
        return (flags & MAP_ANONYMOUS) == 0 || (has_mappings && (flags & MAP_FIXED) != 0);
    return has_mappings && (number != SYS_madvise || runtime::drops_pages(static_cast<int>(advice)));
}

// `number` is that of mmap, munmap, mremap or madvise, and the rest are its arguments.
template <class Real, class Start>
IOGAUGE_INLINE auto changes_memory(const Call<Real>& call, long number, Start start, size_t size, long third = 0,
                                   long fourth = 0, long fifth = 0, long sixth = 0) {
    return may_concern_file(number, third, fourth) ? as(call, number, start, size, third, fourth, fifth, sixth)
                                                   : call();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
