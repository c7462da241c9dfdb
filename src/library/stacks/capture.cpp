#include "library/stacks/capture.hpp"

#include "core/base/kernel.hpp"
#include "library/runtime/monitor.hpp"
#include "library/stacks/modules.hpp"
#include "library/stacks/search.hpp"

namespace iogauge::stacks {

constinit Unwinder unwinder;
constinit thread_local UnwinderState* unwinding __attribute__((tls_model("initial-exec"))) = nullptr;

constinit uint64_t unloads = 0;

// For a thread that is short of stack, or whose signal handler has interrupted a search.
struct SpareStack {
    alignas(16) std::byte stack[size_t{32} << 10];
    Workspace workspace;
};

namespace {

using runtime::CallKind;
using runtime::CallSiteCharge;
using runtime::CallSiteUse;
using runtime::monitor;
using runtime::Thread;

struct ProcessTable {
    runtime::CallSiteTable table;
    uint32_t generation = 0;
};

constinit ProcessTable* process_table = nullptr;
constinit AddressRange own_code;
constinit AddressRange libc_code;
constexpr uint64_t one_unload = uint64_t{1} << 24;

runtime::CallSiteTable* table_of(runtime::Process& process) {
    ProcessTable* known = load(process_table);
    if (known && known->generation == monitor.generations)
        return &known->table;
    auto* made = process.make<ProcessTable>();
    if (!made)
        return nullptr;
    made->generation = monitor.generations;
    if (!replace_if(process_table, known, made))
        return &load(process_table)->table;
    // A forked child lacks the threads that were inside dlclose, so no call is in progress any more.
    if (known)
        store(unloads, load(unloads) / one_unload * one_unload);
    return &made->table;
}

// Null when out of memory. Signals must be blocked.
Searcher* prepare_searcher(Thread& thread) {
    auto* searcher = static_cast<Searcher*>(thread.sites);
    if (!searcher) {
        runtime::CallSiteTable* table = table_of(*thread.process);
        if (!table || !(searcher = thread.process->make<Searcher>()))
            return nullptr;
        searcher->table = table;
        searcher->depth = thread.process->options.frames();
        thread.sites = searcher;
    }
    if (std::exchange(searcher->tid, thread.tid) != thread.tid) {
        searcher->headroom = {};
        searcher->callers = {};
        searcher->found_ahead = nullptr;
        if (std::exchange(searcher->busy, false))
            forget_addresses(searcher->workspace);
    }
    return searcher;
}

struct SpareStackSearch {
    Thread& thread;
    Searcher& searcher;
    CallKind kind;
    CallSiteUse* use = nullptr;

    static void make(void* argument) {
        auto& self = *static_cast<SpareStackSearch*>(argument);
        self.use = search(self.thread, self.searcher, self.searcher.spare_stack->workspace, self.kind, argument);
    }
};

// Returns false without searching if the thread's own stack turns out to be usable.
__attribute__((noinline)) bool search_on_spare_stack(Thread& thread, CallKind kind, const void* position,
                                                     CallSiteUse*& use) {
    const kernel::SignalsBlocked on_spare_stack;
    Searcher* searcher = prepare_searcher(thread);
    const bool may_be_interrupted = unwinder.takes_state || !load(unwinder.backtrace);
    if (searcher && !searcher->busy && may_be_interrupted && searcher->headroom.explore(position))
        return false;
    // Signals are blocked, but this can still be re-entered: libunwind may call a function that the program has
    // replaced and that does I/O.
    const bool is_occupied = searcher && searcher->spare_stack && unwinding == &searcher->spare_stack->workspace.state;
    if (!searcher || is_occupied ||
        (!searcher->spare_stack && !(searcher->spare_stack = thread.process->make<SpareStack>()))) {
        thread.process->store.note(recording::sites_incomplete);
        return true;
    }
    SpareStackSearch on_spare{thread, *searcher, kind};
    iogauge_call_on_stack(&on_spare, SpareStackSearch::make, std::end(searcher->spare_stack->stack));
    use = on_spare.use;
    return true;
}

__attribute__((noinline)) uint32_t search_and_charge(Thread& thread, const CallSiteCharge& charge) {
    const CallKind kind{charge.family, charge.activity};
    const auto* searcher = static_cast<const Searcher*>(thread.sites);
    CallSiteUse* use = nullptr;
    const bool is_ready = searcher && searcher->is_ready(thread, &charge);
    if (is_ready || !search_on_spare_stack(thread, kind, &charge, use)) [[likely]]
        use = search_in_place(thread, *static_cast<Searcher*>(thread.sites), kind, &charge);
    return use ? thread.sites->table->add(thread, *use, charge) : 0;
}

uint32_t find_site(Thread& thread, const CallSiteCharge& charge) {
    constexpr uintptr_t smallest_signal_frame = 1024;
    auto* searcher = static_cast<Searcher*>(thread.sites);
    CallSiteUse* use = searcher ? searcher->found_ahead : nullptr;
    signal_fence();
    if (!use || searcher->ahead_position - reinterpret_cast<uintptr_t>(&charge) >= smallest_signal_frame)
        return search_and_charge(thread, charge);
    searcher->found_ahead = nullptr;
    return searcher->table->add(thread, *use, charge);
}

void forget_caller(Thread& thread, const void* caller) {
    Callers& callers = static_cast<Searcher*>(thread.sites)->callers;
    callers.leave(caller);
    if (!callers.innermost())
        thread.after_call = nullptr;
}

} // namespace

void forget_addresses(Workspace& workspace) {
    const uint64_t seen = load(unloads);
    workspace.unloads_seen = seen % one_unload == 0 ? seen : ~uint64_t{0};
    workspace.state.forget_frames();
    std::fill(std::begin(workspace.known), std::end(workspace.known), Workspace::Known{});
    for (Workspace::Repeated& repeated : workspace.repeated)
        repeated.stack.clear();
}

bool resolve_call_site(Thread& thread, Workspace& workspace, CallKind kind, size_t count, uint64_t key,
                       uint8_t& inner_frames) {
    const size_t kept = std::max<size_t>(thread.process->options.frames(), 1);
    const size_t depth = depth_to_unwind(kept);
    void* const* addresses = workspace.addresses;
    size_t first = 0; // past the wrapper
    size_t outside = 0;
    for (; outside < count && (own_code.holds(addresses[outside]) || libc_code.holds(addresses[outside])); ++outside)
        if (own_code.holds(addresses[outside]))
            first = outside + 1;
    const size_t enough = std::max(first + depth, outside + (outside == count ? 4 : 1)) - depth;
    const bool is_cut_short = count == depth + inner_frames;
    const bool may_have_more = is_cut_short && inner_frames < most_inner_frames;
    const bool is_short = may_have_more && enough > inner_frames && load(unwinder.backtrace);
    inner_frames = static_cast<uint8_t>(std::min(enough, most_inner_frames));
    if (is_short)
        return false;

    runtime::CallSiteTable& table = *thread.sites->table;
    const std::span frames(workspace.frames, std::min(kept, count - first));
    for (size_t index = 0; index < frames.size(); ++index)
        frames[index] = frame_of(addresses[first + index], *thread.process, table, workspace.path);
    CallSiteUse* use = table.use_of(thread, frames, kind);
    Workspace::Known& known = workspace.known[key % std::size(workspace.known)];
    known.key = 0;
    signal_fence();
    known.use = use;
    known.repeats = 0;
    known.inner_frames = inner_frames;
    known.may_read_python =
        load(follows_python) && count > 1 && has_sound_python_frames({addresses, count}, !is_cut_short);
    signal_fence();
    known.key = key;
    return true;
}

void start_sites() {
    prepare_module_lookup();
    StackHeadroom::note_first_thread();
    for_each_loaded_object([](const LoadedObject& object) {
        if (object.is_own())
            own_code = object.extent();
        else if (object.is_libc())
            libc_code = object.extent();
    });
    runtime::site_finder = find_site;
    store(monitor.notes_callers, true);
}

void start_stacks() {
    if (!monitor.notes_callers || monitor.settings.options.frames() == 0)
        return;
    if (load_unwinder()) {
        store(monitor.notes_callers, false);
        start_python_sites();
    } else if (recording::Store* store = runtime::own_store()) {
        store->note(recording::stacks_unavailable);
    }
}

void stop_stacks() {
    if (!exchange(unwinder.backtrace, nullptr))
        return;
    store(follows_python, false);
    store(monitor.notes_callers, true);
    runtime::thread_state.unchecked_generation = UINT32_MAX;
    if (recording::Store* store = runtime::own_store())
        store->note(recording::stacks_unavailable);
}

void note_caller(Thread& thread, const void* caller) {
    auto* searcher = static_cast<Searcher*>(thread.sites);
    if (!searcher || searcher->tid != thread.tid) [[unlikely]] {
        const kernel::SignalsBlocked while_preparing;
        if (!(searcher = prepare_searcher(thread)))
            return;
    }
    searcher->callers.enter(caller, __builtin_frame_address(0));
    if (!thread.after_call)
        thread.after_call = forget_caller;
}

void begin_unloading() {
    fetch_add(unloads, one_unload + 1);
}

void end_unloading() {
    for (uint64_t seen = load(unloads); seen % one_unload != 0 && !replace_if(unloads, seen, seen - 1);)
        seen = load(unloads);
}

} // namespace iogauge::stacks
