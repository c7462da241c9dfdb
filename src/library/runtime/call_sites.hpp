// Adding calls up by the place in the program that made them.
#pragma once

#include "core/model/states.hpp"
#include "library/runtime/thread.hpp"

namespace iogauge::runtime {

struct CallSiteCharge {
    StateFamily family = StateFamily::io;
    uint32_t activity = 0; // an IoOperation, or an MPI function's row
    const File* file = nullptr;
    uint64_t bytes = 0;
    Ticks time = 0;
    bool failed = false;
};

using CallSiteFinder = uint32_t(Thread& thread, const CallSiteCharge& charge);
// Set once by the source of calls, which alone knows how to reach their stacks.
extern constinit CallSiteFinder* site_finder;

// For a slot that `keeps_call_sites`, from inside the call's wrapper. Returns the site's number, or 0 if it is not
// known. Inline, since every frame between the wrapper and the unwinder costs time.
IOGAUGE_INLINE uint32_t charge_call_site(Thread& thread, const CallSiteCharge& charge) {
    return site_finder(thread, charge);
}

} // namespace iogauge::runtime
