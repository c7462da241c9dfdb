// Finding the site of the call that this thread is making. Inline, since each frame of this library's that lies
// between the wrapper and the unwinder costs as much as one of the program's.
#pragma once

#include "core/base/kernel.hpp"
#include "library/runtime/call_site_table.hpp"
#include "library/stacks/callers.hpp"
#include "library/stacks/headroom.hpp"
#include "library/stacks/trail.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// The frames inside a wrapper: this library's, and between them libc's for a stream.
inline constexpr size_t most_inner_frames = 48;

// By then, unwinding has cost about as much as laying one.
inline constexpr uint32_t repeats_worth_a_trail = 512;

// All that one search needs. Only one may use it at a time.
struct Workspace {
    struct Known {
        uint64_t key = 0; // of the addresses as they were unwound, and the kind of call
        runtime::CallSiteUse* use = nullptr;
        uint32_t repeats = 0;
        uint8_t inner_frames = 0;
    };
    struct Repeated {
        uint64_t kind = 0;
        runtime::CallSiteUse* use = nullptr;
        Trail trail;
    };

    UnwinderState state;
    uint64_t unloads_seen = 0;
    // How many to unwind beyond the program's, by the place on the stack: the same way in leads to the same place.
    uint8_t inner_frames[64] = {};
    void* addresses[most_inner_frames + runtime::deepest_stack];
    Known known[256];
    recording::Frame frames[runtime::deepest_stack];
    Repeated repeated[16];
    char path[PATH_MAX];
};

struct SpareStack;

struct Slot : runtime::ThreadCallSites {
    int tid = 0;
    bool busy = false; // stays set if a handler jumps out, and the thread then uses the shelter for good
    uint32_t depth = 0;
    // See `search_ahead`.
    uintptr_t ahead_position = 0;
    runtime::CallSiteUse* found_ahead = nullptr;
    StackHeadroom room;
    SpareStack* spare_stack = nullptr;
    Callers callers;
    Workspace workspace;

    [[nodiscard]] IOGAUGE_INLINE bool is_ready(const runtime::Thread& thread, const void* position) const {
        return tid == thread.tid && !busy && room.is_known_at(position);
    }
};

// How many calls of dlclose have begun, above how many are under way.
extern constinit uint64_t unloads;

void forget_addresses(Workspace& workspace);
// Looks the unwound addresses up. False if more must be unwound first; `inner_frames` says how many.
bool learn(runtime::Thread& thread, Workspace& workspace, runtime::CallKind kind, size_t count, uint64_t key,
           uint8_t& inner_frames);

// Null if there is no room in the recording.
IOGAUGE_INLINE runtime::CallSiteUse* search(runtime::Thread& thread, Slot& slot, Workspace& workspace,
                                            runtime::CallKind kind, const void* position) {
    if (workspace.unloads_seen != load(unloads)) [[unlikely]]
        forget_addresses(workspace);
    const void* frame = __builtin_frame_address(0);
    const uint64_t place = kernel::word(frame) + kernel::word(__builtin_return_address(0));
    Workspace::Repeated& repeated =
        workspace.repeated[runtime::hash_in(kind.word(), place) % std::size(workspace.repeated)];
    if (repeated.kind == kind.word() && repeated.trail.leads_from(frame))
        return repeated.use;

    uint8_t& inner_frames =
        workspace.inner_frames[reinterpret_cast<uintptr_t>(position) / 16 % std::size(workspace.inner_frames)];
    for (;;) {
        size_t count = 0;
        if (const auto backtrace = load(unwinder.backtrace)) [[likely]]
            count = unwind(backtrace, workspace.state, workspace.addresses, slot.depth + inner_frames);
        else if ((workspace.addresses[0] = const_cast<void*>(slot.callers.innermost())))
            count = 1;
        uint64_t key = runtime::hash_in(runtime::first_hash, kind.word());
        for (const void* address : std::span(workspace.addresses, count))
            key = runtime::hash_in(key, reinterpret_cast<uintptr_t>(address));

        Workspace::Known& known = workspace.known[key % std::size(workspace.known)];
        if (known.key != key && !learn(thread, workspace, kind, count, key, inner_frames)) [[unlikely]]
            continue;
        inner_frames = known.inner_frames;
        // Ever more seldom, since stacks may take turns at one trail.
        if (++known.repeats >= repeats_worth_a_trail && std::has_single_bit(known.repeats) &&
            repeated.trail.lay(frame, {workspace.addresses, count}, workspace.state)) [[unlikely]] {
            repeated.kind = kind.word();
            repeated.use = known.use;
        }
        return known.use;
    }
}

// For a slot that `is_ready`.
IOGAUGE_INLINE runtime::CallSiteUse* search_in_place(runtime::Thread& thread, Slot& slot, runtime::CallKind kind,
                                                     const void* position) {
    slot.busy = true;
    signal_fence();
    runtime::CallSiteUse* use = search(thread, slot, slot.workspace, kind, position);
    signal_fence();
    slot.busy = false;
    return use;
}

// Searches from the wrapper's own frame, for the `charge_call_site` that `record` leads to. That knows the result for
// its own by being just below `position`: a signal handler is much further down the stack.
template <class Record>
IOGAUGE_INLINE void search_ahead(runtime::Thread& thread, IoOperation operation, const void* position, Record record) {
    auto* slot = static_cast<Slot*>(thread.sites);
    if (slot && slot->is_ready(thread, position)) [[likely]] {
        runtime::CallSiteUse* use =
            search_in_place(thread, *slot, {StateFamily::io, static_cast<uint32_t>(operation)}, position);
        slot->ahead_position = reinterpret_cast<uintptr_t>(position);
        signal_fence();
        slot->found_ahead = use;
    }
    record();
    if (slot)
        slot->found_ahead = nullptr;
}

} // namespace iogauge::stacks
#pragma GCC visibility pop
