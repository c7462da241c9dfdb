// Remembers a stack so that a loop that repeats a call need not unwind each time. Unwinding depends only on the return
// addresses and frame pointers that it reads, so its result is the same while those words are unchanged.
#pragma once

#include "library/stacks/unwinder.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

class CachedStack {
public:
    // Call when libunwind has been loaded, with its handle.
    static void prepare(void* library);

    // Saves the words behind `addresses`, which the caller has just unwound from `frame`; this takes tens of
    // microseconds. Returns false and stays empty if the stack depends on more than those words, as it does inside a
    // signal handler.
    bool capture(const void* frame, std::span<void* const> addresses, UnwinderState& state);
    void clear() { frame_ = nullptr; }

    // The words are compared from the innermost frame outwards, so that no word is read that unwinding would not read.
    [[nodiscard]] IOGAUGE_INLINE bool matches(const void* frame) const {
        if (frame != frame_)
            return false;
        for (const SavedWord& word : std::span(words_, length_))
            if (*word.place != word.value)
                return false;
        return true;
    }

private:
    struct SavedWord {
        const uintptr_t* place;
        uintptr_t value;
    };

    bool save_frames(void* cursor, std::span<void* const> addresses);
    bool save_word(uintptr_t place, uintptr_t value);

    const void* frame_ = nullptr;
    size_t length_ = 0;
    SavedWord words_[64];
};

} // namespace iogauge::stacks
#pragma GCC visibility pop
