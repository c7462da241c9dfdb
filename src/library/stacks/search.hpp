// Finds the call site of the call that this thread is making. The code is inline because each of this library's frames
// costs as much to unwind as one of the program's.
#pragma once

#include "core/base/kernel.hpp"
#include "library/runtime/call_site_table.hpp"
#include "library/stacks/cached_stack.hpp"
#include "library/stacks/callers.hpp"
#include "library/stacks/headroom.hpp"
#include "library/stacks/python_sites.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// The most frames that can lie between the unwinder and the program: this library's, and libc's for a stream call.
inline constexpr size_t most_inner_frames = 48;

// After this many repeats, unwinding a stack has cost about as much as building a CachedStack for it.
inline constexpr uint32_t repeats_before_caching = 512;

// The memory and caches for finding a call site. Only one search may use a Workspace at a time.
struct Workspace {
    struct Known {
        uint64_t key = 0; // a hash of the unwound addresses and the kind of call
        runtime::CallSiteUse* use = nullptr;
        uint32_t repeats = 0;
        uint8_t inner_frames = 0;
        bool may_read_python = false;
    };
    struct Repeated {
        uint64_t kind = 0;
        runtime::CallSiteUse* use = nullptr;
        bool may_read_python = false;
        CachedStack stack;
    };

    UnwinderState state;
    uint64_t unloads_seen = 0;
    PythonWorkspace* python = nullptr;
    // How many frames to unwind in addition to the program's, indexed by stack position. The same path through this
    // library reaches the same position, so the last count is a good guess.
    uint8_t inner_frames[64] = {};
    void* addresses[most_inner_frames + deepest_stack];
    Known known[256];
    recording::Frame frames[deepest_stack];
    Repeated repeated[16];
    char path[PATH_MAX];
};

struct SpareStack;

struct Searcher : runtime::ThreadCallSites {
    int tid = 0;
    // This stays set if a signal handler jumps out of a search, and the thread then always uses the spare stack.
    bool busy = false;
    uint32_t depth = 0;
    // See `search_ahead`.
    uintptr_t ahead_position = 0;
    runtime::CallSiteUse* found_ahead = nullptr;
    StackHeadroom headroom;
    SpareStack* spare_stack = nullptr;
    Callers callers;
    Workspace workspace;

    [[nodiscard]] IOGAUGE_INLINE bool is_ready(const runtime::Thread& thread, const void* position) const {
        return tid == thread.tid && !busy && headroom.is_known_at(position);
    }
};

// The low 24 bits count dlclose calls in progress. The higher bits count all that have started.
extern constinit uint64_t unloads;

// A Python program's stack is unwound to the default depth at least, to see whether a signal handler made the call.
IOGAUGE_INLINE size_t depth_to_unwind(size_t kept) {
    return load(follows_python) ? std::max<size_t>(kept, default_stack_depth) : kept;
}

void forget_addresses(Workspace& workspace);
// Finds the call site of the unwound addresses and caches it under `key`. Returns false if the caller must first unwind
// again with the updated `inner_frames`.
bool resolve_call_site(runtime::Thread& thread, Workspace& workspace, runtime::CallKind kind, size_t count,
                       uint64_t key, uint8_t& inner_frames);

// Returns null if the recording is full.
IOGAUGE_INLINE runtime::CallSiteUse* search(runtime::Thread& thread, Searcher& searcher, Workspace& workspace,
                                            runtime::CallKind kind, const void* position) {
    if (workspace.unloads_seen != load(unloads)) [[unlikely]]
        forget_addresses(workspace);
    const auto with_python = [&](const auto& native) __attribute__((always_inline)) {
        return native.may_read_python && load(follows_python)
                   ? add_python_frames(thread, workspace.python, kind, native.use)
                   : native.use;
    };
    const void* frame = __builtin_frame_address(0);
    const uint64_t place = kernel::word(frame) + kernel::word(__builtin_return_address(0));
    Workspace::Repeated& repeated = workspace.repeated[hash_in(kind.word(), place) % std::size(workspace.repeated)];
    if (repeated.kind == kind.word() && repeated.stack.matches(frame))
        return with_python(repeated);

    uint8_t& inner_frames =
        workspace.inner_frames[reinterpret_cast<uintptr_t>(position) / 16 % std::size(workspace.inner_frames)];
    for (;;) {
        size_t count = 0;
        if (const auto backtrace = load(unwinder.backtrace)) [[likely]]
            count =
                unwind(backtrace, workspace.state, workspace.addresses, depth_to_unwind(searcher.depth) + inner_frames);
        else if ((workspace.addresses[0] = const_cast<void*>(searcher.callers.innermost())))
            count = 1;
        uint64_t key = hash_in(runtime::first_hash, kind.word());
        for (const void* address : std::span(workspace.addresses, count))
            key = hash_in(key, reinterpret_cast<uintptr_t>(address));

        Workspace::Known& known = workspace.known[key % std::size(workspace.known)];
        if (known.key != key && !resolve_call_site(thread, workspace, kind, count, key, inner_frames)) [[unlikely]]
            continue;
        inner_frames = known.inner_frames;
        // Caching is tried only at powers of two, because several stacks may compete for one entry and keep replacing
        // each other.
        if (++known.repeats >= repeats_before_caching && std::has_single_bit(known.repeats) &&
            repeated.stack.capture(frame, {workspace.addresses, count}, workspace.state)) [[unlikely]] {
            repeated.kind = kind.word();
            repeated.use = known.use;
            repeated.may_read_python = known.may_read_python;
        }
        return with_python(known);
    }
}

// The caller must have checked `searcher.is_ready`.
IOGAUGE_INLINE runtime::CallSiteUse* search_in_place(runtime::Thread& thread, Searcher& searcher,
                                                     runtime::CallKind kind, const void* position) {
    searcher.busy = true;
    signal_fence();
    runtime::CallSiteUse* use = search(thread, searcher, searcher.workspace, kind, position);
    signal_fence();
    searcher.busy = false;
    return use;
}

// Searches from the wrapper's own frame, and saves the result for the `charge_call_site` call that `record` makes. That
// call uses the result only if it runs just below `position`, which rules out a signal handler's call much further down
// the stack.
template <class Record>
IOGAUGE_INLINE void search_ahead(runtime::Thread& thread, IoOperation operation, const void* position, Record record) {
    auto* searcher = static_cast<Searcher*>(thread.sites);
    if (searcher && searcher->is_ready(thread, position)) [[likely]] {
        runtime::CallSiteUse* use =
            search_in_place(thread, *searcher, {StateFamily::io, static_cast<uint32_t>(operation)}, position);
        searcher->ahead_position = reinterpret_cast<uintptr_t>(position);
        signal_fence();
        searcher->found_ahead = use;
    }
    record();
    if (searcher)
        searcher->found_ahead = nullptr;
}

} // namespace iogauge::stacks
#pragma GCC visibility pop
