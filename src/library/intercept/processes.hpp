// The functions that events/entry_points.tsv uses for calls that start, replace, wait for and end processes.
#pragma once

#include "library/intercept/child_environment.hpp"
#include "library/intercept/descriptors.hpp"
#include "library/intercept/sandbox.hpp"
#include "library/intercept/stdio.hpp"
#include "library/runtime/account.hpp"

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

// Notes an exec in the recording for as long as it is being tried.
class ExecAttempt {
public:
    ExecAttempt();
    // Runs only if the exec has failed.
    ~ExecAttempt();
    ExecAttempt(const ExecAttempt&) = delete;
    ExecAttempt& operator=(const ExecAttempt&) = delete;

private:
    bool has_recording_;
};

template <class Real>
int executes(const Call<Real>& call, const Executable& program, char* const*& variables) {
    const uint64_t read_before = load(kernel::own_bytes_read);
    const auto noted_call = [&] {
        // What a vfork child has read to choose its environment is not in its parent's account.
        if (!runtime::own_store())
            store(kernel::own_bytes_read, read_before);
        return ExecAttempt(), LeavingVfork(), call();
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

// The same for a call that starts a program, and has done so if `has_started`.
void after_spawn(bool has_started);

template <class Real>
int spawns(const Call<Real>& call, const Executable& program, char* const*& variables) {
    const int error = with_environment(call, program, variables);
    after_spawn(error == 0);
    return error;
}

// Make one before a call that may wait for a child.
class Waiting {
public:
    // `status` is wait's. `pid` is 0 if it is not known.
    void note_child(int pid, int status) const;

private:
    recording::Usage before_ = monitor.idle ? recording::Usage{} : runtime::usage_of_children();
};

// `status` is the parameter that `call` will pass on.
template <class Real>
int waits(const Call<Real>& call, int*& status) {
    int own_status = 0;
    status = status ? status : &own_status;
    const Waiting waiting;
    const int pid = call();
    if (pid > 0)
        waiting.note_child(pid, *status);
    return pid;
}

template <class Real>
int waits_for_id(const Call<Real>& call, const siginfo_t* info, int options) {
    const Waiting waiting;
    const int result = call();
    if (result != 0 || !info || info->si_pid <= 0)
        return result;
    const bool was_killed = info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    if ((was_killed || info->si_code == CLD_EXITED) && (options & WNOWAIT) == 0)
        waiting.note_child(info->si_pid, was_killed ? W_EXITCODE(0, info->si_status) : W_EXITCODE(info->si_status, 0));
    return after_child(result);
}

template <class Real>
int runs_shell(const Call<Real>& call) {
    const Waiting waiting;
    const int status = (ShellEnvironment(), call());
    after_spawn(true);
    if (status != -1)
        waiting.note_child(0, status);
    return status;
}

template <class Real>
FILE* opens_pipe(const Call<Real>& call) {
    FILE* stream = (ShellEnvironment(), opens_stream(call, nullptr));
    after_spawn(stream != nullptr);
    return stream;
}

template <class Real>
int closes_pipe(const Call<Real>& call, FILE* stream) {
    const Waiting waiting;
    const int status = closes_stream(call, stream);
    if (status != -1)
        waiting.note_child(0, status);
    return after_child(status);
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
