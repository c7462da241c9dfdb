// The functions that events/entry_points.tsv uses for calls that start, replace, wait for and end processes.
#pragma once

#include "library/intercept/child_environment.hpp"
#include "library/intercept/descriptors.hpp"
#include "library/intercept/sandbox.hpp"

#include <alloca.h>
#include <sched.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Writes in the recording how this program ends.
void note_end(recording::Ending ending, int code);

// Maps memory for a large environment. It first unmaps the memory of the thread's previous call, which a vfork child
// leaves behind when its exec succeeds.
std::byte* map_for_environment(size_t size);

// `variables` is the parameter that `call` will pass on.
template <class Real>
int with_environment(const Call<Real>& call, const Executable& program, char* const*& variables) {
    const ChildEnvironment environment(program, variables);
    const size_t size = environment.size();
    // On the stack if it fits, because a vfork child must leave nothing behind in its parent's memory.
    constexpr size_t most_on_stack = 8192;
    std::byte* const mapped = size > most_on_stack ? map_for_environment(size) : nullptr;
    if (mapped || (size != 0 && size <= most_on_stack))
        variables = environment.build(mapped ? mapped : alloca(size));
    const auto result = static_cast<int>(call());
    if (mapped)
        map_for_environment(0);
    return result;
}

template <class Real>
int executes(const Call<Real>& call, const Executable& program, char* const*& variables) {
    const auto noted_call = [&] {
        note_end(recording::Ending::exec, 0);
        const auto result = (LeavingVfork(), call());
        note_end(recording::Ending::unknown, 0);
        return result;
    };
    return with_environment(Call{noted_call, call.caller}, program, variables);
}

inline Executable searched_for(const char* name) {
    return {.path = name, .search_path = search_path()};
}

// For the forms that use `environ`. `with_variables` is the form that takes an environment.
int execute(Entry entry, Entry with_variables, const char* path, char* const* arguments);
int execute_list(Entry entry, Entry with_variables, const char* path, char* first, va_list rest);

// Invalidates the cached file positions, which a child shares with its parent and may move. Returns `result`.
int after_child(int result);
void note_child(int pid, int status);

template <class Real>
int waits(const Call<Real>& call, const int* status) {
    const int pid = call();
    if (pid > 0)
        note_child(pid, status ? *status : 0);
    return pid;
}

template <class Real>
int waits_for_id(const Call<Real>& call, const siginfo_t* info) {
    const int result = call();
    if (result == 0 && info && info->si_pid > 0)
        note_child(info->si_pid, info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED ? info->si_status : 0);
    return result;
}

// The parent exits inside daemon(), by an _exit that no wrapper sees.
template <class Real>
int daemonises(const Call<Real>& call) {
    note_end(recording::Ending::immediate_exit, 0);
    const int result = replaces_standard_descriptors(call, -1);
    note_end(recording::Ending::unknown, 0);
    return result;
}

template <class Real>
int clones(const Call<Real>& call, int flags) {
    if ((flags & CLONE_VM) != 0 && (flags & (CLONE_THREAD | CLONE_SETTLS)) == 0 && enter(nullptr))
        runtime::expect_shared_memory_child();
    return call();
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
