#include "library/stacks/callers.hpp"

#include "core/base/atomic.hpp"

#include <iterator>

namespace iogauge::stacks {

void Callers::enter(const void* caller, const void* position) {
    // Entries that are not higher on the stack than `position` belong to wrappers that a longjmp has left, so drop
    // them.
    size_t index = count_;
    while (index != 0 && (index == std::size(entries_) || entries_[index - 1].position <= position))
        --index;
    // The entry is written before the count so that a signal handler never sees a stale one. It is written again
    // afterwards because a handler may have overwritten it in between.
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
