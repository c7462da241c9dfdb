#include "stacks/capture.hpp"

#include "base/kernel.hpp"
#include "runtime/monitor.hpp"
#include "stacks/callers.hpp"
#include "stacks/modules.hpp"
#include "stacks/room.hpp"
#include "stacks/unwinder.hpp"

namespace iogauge::stacks {

constinit Unwinder unwinder;
constinit thread_local UnwinderState* unwinding __attribute__((tls_model("initial-exec"))) = nullptr;

namespace {

using runtime::monitor;
using runtime::SiteCharge;
using runtime::SiteUse;
using runtime::Thread;

// The frames inside a wrapper: this library's, and between them libc's for a stream.
constexpr size_t most_inner_frames = 48;

// All that finding one site needs. Only one search may use it at a time.
struct Workspace {
    struct Known {
        uint64_t key = 0; // of the addresses as they were unwound, and the kind of call
        SiteUse* use = nullptr;
        uint8_t inner_frames = 0;
    };

    UnwinderState state;
    uint64_t unloads_seen = 0;
    // How many to unwind beyond the program's, by the place on the stack: the same way in leads to the same place.
    uint8_t inner_frames[64] = {};
    void* addresses[most_inner_frames + runtime::deepest_stack];
    Known known[256];
    recording::Frame frames[runtime::deepest_stack];
    char path[PATH_MAX];
};

// For a thread that is short of stack, or whose signal handler has interrupted a search.
struct Shelter {
    alignas(16) std::byte stack[size_t{32} << 10];
    Workspace workspace;
};

struct Slot : runtime::SiteSlot {
    int tid = 0;
    bool busy = false; // stays set if a handler jumps out, and the thread then uses the shelter for good
    StackRoom room;
    Shelter* shelter = nullptr;
    Callers callers;
    Workspace workspace;
};

struct ProcessTable {
    runtime::SiteTable table;
    uint32_t generation = 0;
};

constinit ProcessTable* process_table = nullptr;
constinit AddressRange own_code;
constinit AddressRange libc_code;

// How many calls of dlclose have begun, above how many are under way.
constinit uint64_t unloads = 0;
constexpr uint64_t one_unload = uint64_t{1} << 24;

runtime::SiteTable* table_of(runtime::Process& process) {
    ProcessTable* known = load(process_table);
    if (known && known->generation == monitor.generations)
        return &known->table;
    auto* made = process.make<ProcessTable>();
    if (!made)
        return nullptr;
    made->generation = monitor.generations;
    if (!replace_if(process_table, known, made))
        return &load(process_table)->table;
    if (known) // a forked child lacks the threads that would end them
        store(unloads, load(unloads) / one_unload * one_unload);
    return &made->table;
}

// Null when out of memory. Signals must be blocked.
Slot* prepare_slot(Thread& thread) {
    auto* slot = static_cast<Slot*>(thread.sites);
    if (!slot) {
        runtime::SiteTable* table = table_of(*thread.process);
        if (!table || !(slot = thread.process->make<Slot>()))
            return nullptr;
        slot->table = table;
        thread.sites = slot;
    }
    if (std::exchange(slot->tid, thread.tid) != thread.tid) {
        slot->room = {};
        slot->callers = {};
        if (std::exchange(slot->busy, false))
            slot->workspace.state.forget_frames();
    }
    return slot;
}

IOGAUGE_COLD void forget_addresses(Workspace& workspace) {
    const uint64_t seen = load(unloads);
    workspace.unloads_seen = seen % one_unload == 0 ? seen : ~uint64_t{0};
    workspace.state.forget_frames();
    std::fill(std::begin(workspace.known), std::end(workspace.known), Workspace::Known{});
}

// False if more frames must be unwound first; `inner_frames` says how many.
__attribute__((noinline)) bool learn(Thread& thread, Workspace& workspace, const SiteCharge& charge, size_t count,
                                     uint8_t& inner_frames, SiteUse*& use) {
    const size_t depth = std::max<size_t>(thread.process->options.frames(), 1);
    void* const* addresses = workspace.addresses;
    size_t first = 0; // past the wrapper
    size_t outside = 0;
    for (; outside < count && (own_code.holds(addresses[outside]) || libc_code.holds(addresses[outside])); ++outside)
        if (own_code.holds(addresses[outside]))
            first = outside + 1;
    const size_t enough = std::max(first + depth, outside + (outside == count ? 4 : 1)) - depth;
    const bool may_have_more = count == depth + inner_frames && inner_frames < most_inner_frames;
    const bool is_short = may_have_more && enough > inner_frames && load(unwinder.backtrace);
    inner_frames = static_cast<uint8_t>(std::min(enough, most_inner_frames));
    if (is_short)
        return false;

    runtime::SiteTable& table = *thread.sites->table;
    const std::span frames(workspace.frames, std::min(depth, count - first));
    for (size_t index = 0; index < frames.size(); ++index)
        frames[index] = frame_of(addresses[first + index], *thread.process, table, workspace.path);
    use = table.use_of(thread, frames, charge);
    return true;
}

IOGAUGE_INLINE uint32_t charge_in(Thread& thread, Slot& slot, Workspace& workspace, const SiteCharge& charge,
                                  const void* position) {
    if (workspace.unloads_seen != load(unloads)) [[unlikely]]
        forget_addresses(workspace);
    uint8_t& inner_frames =
        workspace.inner_frames[reinterpret_cast<uintptr_t>(position) / 16 % std::size(workspace.inner_frames)];
    for (;;) {
        size_t count = 0;
        if (const auto backtrace = load(unwinder.backtrace)) [[likely]]
            count = unwind(backtrace, workspace.state, workspace.addresses,
                           thread.process->options.frames() + inner_frames);
        else if ((workspace.addresses[0] = const_cast<void*>(slot.callers.innermost())))
            count = 1;
        uint64_t key = runtime::hash_in(runtime::first_hash, runtime::kind_of(charge));
        for (const void* address : std::span(workspace.addresses, count))
            key = runtime::hash_in(key, reinterpret_cast<uintptr_t>(address));

        Workspace::Known& known = workspace.known[key % std::size(workspace.known)];
        if (known.key != key) [[unlikely]] {
            SiteUse* use = nullptr;
            if (!learn(thread, workspace, charge, count, inner_frames, use))
                continue;
            if (!use)
                return 0;
            known.key = 0;
            signal_fence();
            known.use = use;
            known.inner_frames = inner_frames;
            signal_fence();
            known.key = key;
        }
        inner_frames = known.inner_frames;
        return slot.table->add(thread, *known.use, charge);
    }
}

struct ShelteredCharge {
    Thread& thread;
    Slot& slot;
    const SiteCharge& charge;
    uint32_t site = 0;

    static void make(void* argument) {
        auto& self = *static_cast<ShelteredCharge*>(argument);
        self.site = charge_in(self.thread, self.slot, self.slot.shelter->workspace, self.charge, argument);
    }
};

// Empty if the thread's own stack and workspace turn out to be fit for use.
__attribute__((noinline)) std::optional<uint32_t> charge_in_shelter(Thread& thread, const SiteCharge& charge,
                                                                    const void* position) {
    const kernel::SignalsBlocked in_shelter;
    Slot* slot = prepare_slot(thread);
    const bool may_be_interrupted = unwinder.takes_state || !load(unwinder.backtrace);
    if (slot && !slot->busy && may_be_interrupted && slot->room.explore(position))
        return std::nullopt;
    if (!slot || (!slot->shelter && !(slot->shelter = thread.process->make<Shelter>()))) {
        thread.process->store.note(recording::sites_incomplete);
        return 0;
    }
    ShelteredCharge sheltered{thread, *slot, charge};
    iogauge_call_on_stack(&sheltered, ShelteredCharge::make, std::end(slot->shelter->stack));
    return sheltered.site;
}

uint32_t find_site(Thread& thread, const SiteCharge& charge) {
    const void* position = &charge;
    auto* slot = static_cast<Slot*>(thread.sites);
    if (!slot || slot->tid != thread.tid || slot->busy || !slot->room.is_known_at(position)) [[unlikely]] {
        if (const auto site = charge_in_shelter(thread, charge, position))
            return *site;
        slot = static_cast<Slot*>(thread.sites);
    }
    slot->busy = true;
    signal_fence();
    const uint32_t site = charge_in(thread, *slot, slot->workspace, charge, position);
    signal_fence();
    slot->busy = false;
    return site;
}

void forget_caller(Thread& thread, const void* caller) {
    Callers& callers = static_cast<Slot*>(thread.sites)->callers;
    callers.leave(caller);
    if (!callers.innermost())
        thread.after_call = nullptr;
}

} // namespace

void start_sites() {
    survey_modules();
    StackRoom::note_first_thread();
    for_each_loaded_object([](const LoadedObject& object) {
        if (object.extent().holds(&own_code))
            own_code = object.extent();
        else if (object.definition("gnu_get_libc_version"))
            libc_code = object.extent();
    });
    runtime::site_finder = find_site;
    store(monitor.notes_callers, true);
}

void start_stacks() {
    if (!monitor.notes_callers || monitor.settings.options.frames() == 0)
        return;
    if (load_unwinder())
        store(monitor.notes_callers, false);
    else if (recording::Store* store = runtime::own_store())
        store->note(recording::stacks_unavailable);
}

void note_caller(Thread& thread, const void* caller) {
    auto* slot = static_cast<Slot*>(thread.sites);
    if (!slot || slot->tid != thread.tid) [[unlikely]] {
        const kernel::SignalsBlocked while_preparing;
        if (!(slot = prepare_slot(thread)))
            return;
    }
    slot->callers.enter(caller, __builtin_frame_address(0));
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
