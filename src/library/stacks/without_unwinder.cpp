#include "library/stacks/cached_stack.hpp"

namespace iogauge::stacks {

void UnwinderState::forget_frames() {}

bool CachedStack::capture(const void*, std::span<void* const>, UnwinderState&) {
    return false;
}

bool load_unwinder() {
    return false;
}

} // namespace iogauge::stacks
