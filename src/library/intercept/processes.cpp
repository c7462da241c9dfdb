#include "library/intercept/processes.hpp"

#include "library/runtime/mappings.hpp"
#include "library/runtime/metadata.hpp"
#include "library/runtime/own_memory.hpp"
#include "library/runtime/streams.hpp"

#include <unistd.h>

// The child of vfork would destroy a wrapper's frame before the parent returns through it.
extern "C" __attribute__((visibility("hidden"), used)) void* iogauge_before_vfork() {
    using namespace iogauge::intercept;
    iogauge::runtime::fork_gate.vfork_parent = iogauge::kernel::process_id();
    if (enter(nullptr))
        iogauge::runtime::expect_shared_memory_child();
    return reinterpret_cast<void*>(real<int()>(Entry::vfork));
}
IOGAUGE_FRAMELESS_WRAPPER("vfork", "iogauge_before_vfork");

namespace iogauge::intercept {
namespace {

int execute_with(Entry entry, Entry with_variables, const char* path, char* const* arguments, char* const* variables) {
    char* const* passed = variables;
    const auto real_call = [&] {
        if (entry != with_variables && passed == variables)
            return real<int(const char*, char* const*)>(entry)(path, arguments);
        return real<int(const char*, char* const*, char* const*)>(with_variables)(path, arguments, passed);
    };
    return executes(Call{real_call, nullptr},
                    with_variables == Entry::execvpe ? searched_for(path) : Executable{.path = path}, passed);
}

} // namespace

void note_end(recording::Ending ending, int code) {
    // A forked child may have made all its calls past the wrappers, and nobody may wait for it.
    const bool exits = ending == recording::Ending::exited || ending == recording::Ending::immediate_exit;
    if (exits && runtime::fork_gate.generation == 0 && monitor.settings.output && !load(monitor.idle) &&
        (runtime::has_moved_bytes() || runtime::has_touched_mappings(monitor.process)))
        enter(nullptr);
    recording::Store* store = runtime::own_store();
    if (!store) {
        // A forked child's first call may yet come, when exit flushes its streams.
        if (runtime::fork_gate.generation == 0) {
            runtime::fork_gate.ending = ending;
            runtime::fork_gate.end_code = code;
        }
        return;
    }
    if (Thread* thread = enter(nullptr)) {
        runtime::settle_all_streams(*thread);
        if (runtime::OwnMemory memory; ending != recording::Ending::unknown)
            runtime::count_before_end(*thread, memory);
        runtime::note_mappings_final(monitor.process, ending != recording::Ending::unknown);
        if (!thread->record)
            thread->finish_call(nullptr);
    }
    if (ending != recording::Ending::unknown)
        runtime::end_account(ending);
    store->note_end(ending, code);
    if (exits)
        store->restore_if_removed();
}

std::byte* map_for_environment(size_t size) {
    static constinit thread_local AddressRange previous __attribute__((tls_model("initial-exec")));
    if (previous.start != 0)
        kernel::unmap(reinterpret_cast<void*>(previous.start), previous.size);
    std::byte* memory = size != 0 ? kernel::map_zeroed(size) : nullptr;
    previous = {reinterpret_cast<uintptr_t>(memory), size};
    return memory;
}

int execute(Entry entry, Entry with_variables, const char* path, char* const* arguments) {
    return execute_with(entry, with_variables, path, arguments, __environ);
}

int execute_list(Entry entry, Entry with_variables, const char* path, char* first, va_list rest) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char* argument = first; argument; argument = va_arg(counted, char*))
        ++count;
    va_end(counted);

    auto* arguments = static_cast<char**>(alloca(count * sizeof(char*)));
    arguments[0] = first;
    for (size_t index = 1; index < count; ++index)
        arguments[index] = va_arg(rest, char*);
    char* const* variables = entry == with_variables ? va_arg(rest, char* const*) : __environ;
    return execute_with(entry, with_variables, path, arguments, variables);
}

int after_child(int result) {
    monitor.process.open_files.invalidate_positions();
    return result;
}

void after_spawn(bool has_started) {
    after_child(0);
    if (has_started && enter(nullptr))
        runtime::count_started_program(1);
}

void Waiting::note_child(int pid, int status) const {
    after_child(0);
    recording::Store& store = monitor.process.store;
    if (!(WIFEXITED(status) || WIFSIGNALED(status)) || !enter(nullptr) || !store.account())
        return;
    // Most children that exit say so themselves, so their ends are the first thing to do without.
    if (WIFEXITED(status) && !store.budget.allows(recording::Detail::files))
        return;
    recording::Usage usage = runtime::usage_of_children();
    usage.subtract(before_);
    if (usage.peak_memory == before_.peak_memory) // The kernel keeps only the highest of all children.
        usage.peak_memory = 0;
    if (auto* end = store.append<recording::ChildEnd>(recording::Kind::child_end))
        *end = recording::ChildEnd::of(pid, status, usage);
}

ExecAttempt::ExecAttempt() : has_recording_(runtime::own_store() != nullptr) {
    note_end(recording::Ending::exec, 0);
    if (!has_recording_)
        runtime::count_started_program(1);
}

ExecAttempt::~ExecAttempt() {
    note_end(recording::Ending::unknown, 0);
    if (!has_recording_)
        runtime::count_started_program(-1);
}

} // namespace iogauge::intercept
