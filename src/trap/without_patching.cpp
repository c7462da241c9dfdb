#include "trap/fast_path.hpp"

namespace iogauge::trap {

std::vector<WatchedCall> calls_watched_for_patches() {
    return {};
}

std::unique_ptr<FastPath> make_fast_path(runtime::Process&, PatchingState&, bool) {
    return nullptr;
}

} // namespace iogauge::trap
