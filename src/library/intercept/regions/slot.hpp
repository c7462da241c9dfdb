#pragma once

#include "library/intercept/call.hpp"
#include "library/runtime/regions.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

using runtime::ThreadRegions;

// Null unless there is a recording for the command to read: PAPI has no events for states.
IOGAUGE_INLINE Thread* recorded_thread() {
    Thread* thread = enter(nullptr);
    return monitor.settings.output ? thread : nullptr;
}

template <class Use>
IOGAUGE_INLINE void with_regions(Use use) {
    if (Thread* thread = recorded_thread())
        ThreadRegions::with(*thread, use);
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
