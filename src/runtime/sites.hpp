// Adding calls up by the place in the program that made them.
#pragma once

#include "model/states.hpp"
#include "runtime/thread.hpp"

namespace iogauge::runtime {

struct SiteCharge {
    StateFamily family = StateFamily::io;
    uint32_t activity = 0; // an IoOperation, or an MPI function's row
    const File* file = nullptr;
    uint64_t bytes = 0;
    Ticks time = 0;
    bool failed = false;
};

using SiteFinder = uint32_t(Thread& thread, const SiteCharge& charge);
// Set once by the source of calls, which alone knows how to reach their stacks.
extern constinit SiteFinder* site_finder;

// For a slot that `keeps_sites`, from inside the call's wrapper. Returns the site's number, or 0 if it is not known.
// Inline, since every frame between the wrapper and the unwinder costs time.
IOGAUGE_INLINE uint32_t charge_site(Thread& thread, const SiteCharge& charge) {
    return site_finder(thread, charge);
}

} // namespace iogauge::runtime
