#include "trap/remote.hpp"

namespace iogauge::stacks {

bool can_walk_remote_stacks() {
    return false;
}

std::unique_ptr<RemoteWalker> make_remote_walker(int, runtime::Process&, runtime::CallSiteTable&) {
    return nullptr;
}

} // namespace iogauge::stacks
