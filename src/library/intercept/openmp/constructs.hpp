// OpenMP constructs are recorded in the same way as the timer states and events that the program marks itself.
#pragma once

#include "library/intercept/regions/slot.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::openmp {

inline void enter_construct(Construct construct) {
    with_regions([&](ThreadRegions& slot) { slot.enter(slot.construct(construct), true); });
}

inline void exit_construct(Construct construct) {
    with_regions([&](ThreadRegions& slot) { slot.exit(slot.construct(construct)); });
}

inline void mark_construct(Construct construct) {
    with_regions([&](ThreadRegions& slot) { slot.mark(slot.construct(construct), true); });
}

} // namespace iogauge::intercept::openmp
#pragma GCC visibility pop
