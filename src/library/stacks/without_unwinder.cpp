#include "library/stacks/trail.hpp"

namespace iogauge::stacks {

void UnwinderState::forget_frames() {}

bool Trail::lay(const void*, std::span<void* const>, UnwinderState&) {
    return false;
}

bool load_unwinder() {
    return false;
}

} // namespace iogauge::stacks
