#include "stacks/unwinder.hpp"

namespace iogauge::stacks {

void UnwinderState::forget_frames() {}

bool load_unwinder() {
    return false;
}

} // namespace iogauge::stacks
