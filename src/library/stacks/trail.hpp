// A loop makes the same call from the same stack again and again. Unwinding depends only on the return addresses and
// frame pointers that it reads, so while those words are unchanged, its result is too.
#pragma once

#include "library/stacks/unwinder.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

class Trail {
public:
    // Call when libunwind has been loaded, with its handle.
    static void prepare(void* library);

    // `addresses` were just unwound by the caller, whose frame is at `frame`. False, and empty, for a stack that
    // depends on more than such words, as one with a signal handler does. Takes some tens of microseconds.
    bool lay(const void* frame, std::span<void* const> addresses, UnwinderState& state);
    void clear() { frame_ = nullptr; }

    // In order, so that no word is read that unwinding would not read.
    [[nodiscard]] IOGAUGE_INLINE bool leads_from(const void* frame) const {
        if (frame != frame_)
            return false;
        for (const Mark& mark : std::span(marks_, length_))
            if (*mark.place != mark.value)
                return false;
        return true;
    }

private:
    struct Mark {
        const uintptr_t* place;
        uintptr_t value;
    };

    bool follow(void* cursor, std::span<void* const> addresses);
    bool mark(uintptr_t place, uintptr_t value);

    const void* frame_ = nullptr;
    size_t length_ = 0;
    Mark marks_[64];
};

} // namespace iogauge::stacks
#pragma GCC visibility pop
