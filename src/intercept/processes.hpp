// The formulas of events/entry_points.tsv for calls that start, replace, await and end processes.
#pragma once

#include "intercept/descriptors.hpp"

#include <alloca.h>
#include <sched.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Writes in the recording how this program ends.
void note_end(recording::Ending ending, int code);

// How many pointers `variables` needs with the settings added, or 0 if it needs no change. They are added only where
// the library is still preloaded but would not know where to record; a cleared environment stays as it is.
size_t size_with_settings(char* const* variables);
char* const* add_settings(char* const* variables, char** room);

// `variables` is the parameter that `call` will pass on.
template <class Real>
int with_settings(const Call<Real>& call, char* const*& variables) {
    // On the stack, because a vfork child must leave nothing behind in its parent's memory.
    if (const size_t size = size_with_settings(variables))
        variables = add_settings(variables, static_cast<char**>(alloca(size * sizeof(char*))));
    return call();
}

template <class Real>
int executes(const Call<Real>& call, char* const*& variables) {
    note_end(recording::Ending::exec, 0);
    const int result = with_settings(call, variables);
    note_end(recording::Ending::unknown, 0);
    return result;
}

// For the forms that use `environ`. `with_variables` is the form that takes an environment.
int execute(Entry entry, Entry with_variables, const char* path, char* const* arguments);
int execute_list(Entry entry, Entry with_variables, const char* path, char* first, va_list rest);

// A child shares its parent's file positions.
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

// The parent leaves inside the call, by an _exit that no wrapper sees.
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
