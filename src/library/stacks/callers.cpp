#include "library/stacks/callers.hpp"

#include "core/base/atomic.hpp"

#include <iterator>

namespace iogauge::stacks {

void Callers::enter(const void* caller, const void* position) {
    // One that is no higher on the stack was abandoned by a jump.
    size_t index = count_;
    while (index != 0 && (index == std::size(entries_) || entries_[index - 1].position <= position))
        --index;
    // Before the count, so that the entry is never a stale one; and after, in case a signal handler took its place.
    entries_[index] = {caller, position};
    signal_fence();
    count_ = index + 1;
    signal_fence();
    entries_[index] = {caller, position};
}

void Callers::leave(const void* caller) {
    for (size_t index = count_; index-- != 0;) {
        if (entries_[index].caller == caller) {
            count_ = index;
            return;
        }
    }
}

} // namespace iogauge::stacks
