// The events of io_uring and of mappings. Both change without any call, so each reading has to look at them.
#include "core/base/text.hpp"
#include "library/control/event_set.hpp"
#include "library/control/watched_faults.hpp"
#include "library/runtime/account.hpp"
#include "library/runtime/mappings.hpp"
#include "library/runtime/own_memory.hpp"
#include "library/runtime/uring/rings.hpp"

namespace iogauge::control {

using runtime::monitor;

bool EventSet::prepare_rings_and_mappings(uint16_t needs) {
    runtime::Thread* thread = runtime::find_thread(nullptr);
    if (thread && (needs & needs_mappings) != 0)
        runtime::adopt_mappings(*thread);
    if ((needs & needs_rings) != 0)
        runtime::look_for_rings();
    const uint64_t notes = load(monitor.process.store.header().notes);
    const char* reason = nullptr;
    if ((needs & needs_mappings) != 0 && (notes & recording::mappings_unexamined) != 0)
        reason = "the kernel has not told which pages of a mapping are present; that needs /proc/self/pagemap";
    else if ((needs & needs_rings) != 0 && (notes & recording::io_uring_unseen) != 0)
        reason = "this process uses io_uring in a way that cannot be seen from inside, as with inline system calls or "
                 "kernel polling; `iogauge run` tells more";
    else if ((needs & needs_faults) != 0 && !watched_faults(""))
        reason =
            "page faults are seen only from outside; start the program with `iogauge run --faults`, without --trap";
    if (reason)
        TextBuilder(problem_) << reason;
    return !reason;
}

void EventSet::poll_rings_and_mappings() const {
    runtime::Thread* thread = runtime::find_thread(nullptr);
    if (!thread)
        return;
    bool counts_process = false;
    for (const Group* group = groups_; group; group = group->next)
        counts_process |= !group->other && group->whole_process;
    runtime::OwnMemory memory;
    runtime::uring::poll_rings(*thread, memory, counts_process);
    if ((own_needs_ & needs_rings) != 0)
        runtime::look_for_rings();
    if ((own_needs_ & needs_mappings) != 0)
        runtime::examine_mappings(*thread);
}

} // namespace iogauge::control
