#include "library/stacks/python_sites.hpp"

#include "core/base/kernel.hpp"
#include "library/runtime/monitor.hpp"
#include "library/stacks/cpython.hpp"

namespace iogauge::stacks {

using runtime::CallKind;
using runtime::CallSiteUse;
using runtime::Thread;

constinit bool follows_python = false;

struct PythonWorkspace {
    template <class Value>
    struct Cached {
        uint64_t key = 0;
        Value value{};

        // A signal handler may jump out of this at any point, and must not leave a key with another's value.
        void set(uint64_t new_key, Value new_value) {
            key = 0;
            signal_fence();
            value = new_value;
            signal_fence();
            key = new_key;
        }
    };
    struct Line {
        uint32_t function = 0;
        uint32_t number = 0;
    };
    static constexpr int cache_bits = 9;

    cpython::FrameReader reader;
    Cached<CallSiteUse*> uses[1 << cache_bits];
    Cached<Line> lines[1 << cache_bits];
    char names[PATH_MAX + 256];
};

namespace {

// Returns the number of the innermost frame's record, or 0 if the frames cannot be stored.
uint32_t store_frames(Thread& thread, PythonWorkspace& workspace, std::span<const cpython::Position> positions) {
    runtime::CallSiteTable& table = *thread.sites->table;
    uint32_t caller = 0;
    for (auto position = positions.rbegin(); position != positions.rend(); ++position) {
        auto& line = workspace.lines[hash_index(position->key, PythonWorkspace::cache_bits)];
        if (line.key != position->key) {
            if (cpython::is_artificial(*position))
                continue;
            const uint32_t function =
                table.python_function(*thread.process, cpython::names_of(*position, workspace.names));
            if (function == 0)
                return 0;
            line.set(position->key, {function, cpython::line_of(*position)});
        }
        caller = table.python_frame(*thread.process,
                                    {caller, line.value.function, line.value.number, position->is_outermost_of_call});
        if (caller == 0)
            return 0;
    }
    return caller;
}

__attribute__((noinline)) CallSiteUse* find_use(Thread& thread, PythonWorkspace& workspace, CallKind kind,
                                                std::span<const cpython::Position> positions, CallSiteUse* native) {
    const uint32_t frame = store_frames(thread, workspace, positions);
    CallSiteUse* use = frame != 0 ? thread.sites->table->use_of(thread, {native->number, frame}, kind) : nullptr;
    if (!use)
        thread.process->store.note(recording::sites_incomplete);
    return use ? use : native;
}

} // namespace

void start_python_sites() {
    const cpython::Presence presence = cpython::find_interpreter();
    if (presence == cpython::Presence::absent)
        return;
    if (presence == cpython::Presence::understood && runtime::monitor.settings.python_lines != runtime::Switch::off) {
        cpython::watch_code_objects();
        store(follows_python, true);
    } else if (recording::Store* store = runtime::own_store()) {
        store->note(recording::python_unread);
    }
}

bool has_sound_python_frames(std::span<void* const> addresses, bool is_whole) {
    // A thread that left the interpreter by pthread_exit or longjmp still has frames, which point into dead stack.
    if (is_whole && std::ranges::none_of(addresses, cpython::is_interpreters_code))
        return false;
    // A signal handler may have interrupted the interpreter amid a change of frames.
    kernel::Readability memory;
    return std::ranges::none_of(addresses, [&](const void* address) {
        return memory.holds(address, sizeof arch::signal_return_code) &&
               std::memcmp(address, arch::signal_return_code, sizeof arch::signal_return_code) == 0;
    });
}

CallSiteUse* add_python_frames(Thread& thread, PythonWorkspace*& workspace, CallKind kind, CallSiteUse* native) {
    if (!workspace) [[unlikely]] {
        if (!cpython::own_thread_state() || !(workspace = thread.process->make<PythonWorkspace>()))
            return native;
        workspace->reader.enlist();
    }
    const void* state = native ? cpython::own_thread_state() : nullptr;
    if (!state)
        return native;
    const auto frames = workspace->reader.read(state, runtime::monitor.pid);
    CallSiteUse* use = native;
    if (!frames.positions.empty()) [[likely]] {
        // The native use stands for the thread and the kind of call too.
        const uint64_t key = hash_in(frames.key, kernel::word(native));
        auto& known = workspace->uses[key % std::size(workspace->uses)];
        if (known.key != key) [[unlikely]]
            known.set(key, find_use(thread, *workspace, kind, frames.positions, native));
        use = known.value;
    } else if (frames.failed_trial) {
        store(follows_python, false);
        thread.process->store.note(recording::python_unread);
    }
    workspace->reader.finish();
    return use;
}

} // namespace iogauge::stacks
