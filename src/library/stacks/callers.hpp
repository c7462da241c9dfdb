// When stacks are not unwound, a call site is just the wrapper's return address. This class keeps one for each wrapper
// that a thread is inside, since signal handlers can nest wrappers.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

class Callers {
public:
    // `position` is on the stack, just below the wrapper's frame.
    void enter(const void* caller, const void* position);
    void leave(const void* caller);
    // Returns null when libc uses a stream outside any wrapper, as exit does.
    [[nodiscard]] const void* innermost() const { return count_ != 0 ? entries_[count_ - 1].caller : nullptr; }

private:
    struct Entry {
        const void* caller;
        const void* position;
    };
    Entry entries_[16] = {};
    size_t count_ = 0;
};

} // namespace iogauge::stacks
#pragma GCC visibility pop
