// The formulas of events/entry_points.tsv for calls on descriptors and paths.
#pragma once

#include "library/intercept/call.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/metadata.hpp"
#include "library/runtime/system_calls.hpp"
#include "library/runtime/transfers.hpp"
#include "library/stacks/capture.hpp"
#include "library/stacks/search.hpp"

#include <dirent.h>
#include <fts.h>
#include <ftw.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

using runtime::StreakHistory;

// Whether a transfer on `fd` would have to wait now.
bool is_not_ready(int fd, Direction direction);

IOGAUGE_INLINE bool probe(int fd, Direction direction) {
    return __builtin_expect(monitor.probe_users != 0, false) && is_not_ready(fd, direction);
}

IOGAUGE_INLINE ssize_t direct_call(long number, int fd, const void* buffer, size_t size, int64_t offset) {
    return kernel::with_errno(kernel::call_for_program(number, fd, buffer, size, offset));
}

// `number` is given for a function that is nothing but that system call, which is then made here when it may be.
// Kernels that guard against speculation clear the processor's return predictor, so returning through libc's frame
// would cost as much as all the counting.
template <Direction direction, long number = -1, class Real>
IOGAUGE_INLINE ssize_t transfer(const Call<Real>& call, int fd, const void* buffer, size_t size,
                                int64_t offset = at_position) {
    Thread* thread = enter(call.caller);
    if (!thread) [[unlikely]]
        return call();
    const bool not_ready = probe(fd, direction);
    const Ticks start = start_clock();
    const ssize_t result =
        number >= 0 && *monitor.may_skip_libc ? direct_call(number, fd, buffer, size, offset) : call();
    const Interval time{start, start != 0 ? now() : 0};
    const auto address = reinterpret_cast<uintptr_t>(buffer);
    const bool may_repeat = offset == at_position && result >= 0 && static_cast<size_t>(result) == size && !not_ready;
    if (!may_repeat || !runtime::continue_streak<StreakHistory::any>(*thread, monitor.process, direction, fd, size,
                                                                     address, time)) [[unlikely]]
        runtime::record_transfer(*thread, {.direction = direction,
                                           .fd = fd,
                                           .offset = offset,
                                           .requested = size,
                                           .buffer = address,
                                           .outcome = {result, result < 0 ? errno : 0, time},
                                           .not_ready = not_ready});
    thread->finish_call(call.caller);
    return result;
}

// What is left to do when `lean_transfer` meets anything but a streak with no history. `result` is the kernel's.
template <Direction direction>
IOGAUGE_INLINE ssize_t record_lean_transfer(Thread& thread, int fd, const void* buffer, size_t size, long result,
                                            Ticks start, Ticks end) {
    const auto address = reinterpret_cast<uintptr_t>(buffer);
    if (thread.history_due == 0 && result > 0 && static_cast<size_t>(result) == size &&
        runtime::continue_streak<StreakHistory::any>(thread, monitor.process, direction, fd, size, address,
                                                     {start, end}))
        return result;
    const int error = result < 0 ? static_cast<int>(-result) : 0;
    const Outcome outcome{result < 0 ? -1 : result, error, {start, end}};
    runtime::record_transfer(
        thread, {.direction = direction, .fd = fd, .requested = size, .buffer = address, .outcome = outcome});
    if (error != 0)
        errno = error;
    return outcome.result;
}

template <Direction direction>
__attribute__((noinline)) ssize_t finish_transfer(int fd, const void* buffer, size_t size, long result, Ticks start,
                                                  Ticks end) {
    return record_lean_transfer<direction>(*runtime::thread_state.thread, fd, buffer, size, result, start, end);
}

template <Direction direction>
__attribute__((noinline)) ssize_t finish_with_stack(int fd, const void* buffer, size_t size, long result, Ticks start,
                                                    Ticks end) {
    Thread& thread = *runtime::thread_state.thread;
    return stacks::search_ahead(
        thread, operation_of(direction), __builtin_frame_address(0), [&]() __attribute__((always_inline)) {
            return record_lean_transfer<direction>(thread, fd, buffer, size, result, start, end);
        });
}

template <Direction direction, bool timed, StreakHistory history = StreakHistory::none>
IOGAUGE_INLINE ssize_t lean_transfer(Thread& thread, int fd, const void* buffer, size_t size) {
    const Ticks start = timed ? now() : 0;
    const long result =
        arch::system_call(direction == reading ? SYS_read : SYS_write, fd, kernel::word(buffer), kernel::word(size));
    const Ticks end = timed ? now() : 0;
    if (result > 0 && static_cast<size_t>(result) == size &&
        runtime::continue_streak<history>(thread, monitor.process, direction, fd, size,
                                          reinterpret_cast<uintptr_t>(buffer), {start, end})) [[likely]]
        return result;
    if (thread.keeps_call_sites) [[unlikely]]
        return finish_with_stack<direction>(fd, buffer, size, result, start, end);
    return finish_transfer<direction>(fd, buffer, size, result, start, end);
}

template <Direction direction>
__attribute__((noinline)) ssize_t traced_transfer(int fd, const void* buffer, size_t size) {
    return lean_transfer<direction, true, StreakHistory::trace>(*runtime::thread_state.thread, fd, buffer, size);
}

template <Direction direction>
__attribute__((noinline)) ssize_t full_transfer(int fd, const void* buffer, size_t size, const void* caller) {
    const auto real_call = [&] {
        return real<ssize_t(int, const void*, size_t)>(direction == reading ? Entry::read : Entry::write)(fd, buffer,
                                                                                                          size);
    };
    return transfer<direction>(Call{real_call, caller}, fd, buffer, size);
}

// For read and write themselves. The usual case calls no function, so it saves no registers either.
template <Direction direction, class Real>
IOGAUGE_INLINE ssize_t plain_transfer(const Call<Real>& call, int fd, const void* buffer, size_t size) {
    Thread* thread = runtime::thread_if_ready(call.caller);
    if (!thread || !*monitor.may_skip_libc || monitor.probe_users != 0 || thread->after_call) [[unlikely]] {
        const auto next = static_cast<size_t>(direction == reading ? Entry::read : Entry::write);
        if (monitor.idle && real_functions[next])
            return call();
        return full_transfer<direction>(fd, buffer, size, call.caller);
    }
    if (thread->keeps_trace && !thread->keeps_call_sites) [[unlikely]]
        return traced_transfer<direction>(fd, buffer, size);
    return monitor.clock_users != 0 ? lean_transfer<direction, true>(*thread, fd, buffer, size)
                                    : lean_transfer<direction, false>(*thread, fd, buffer, size);
}

template <class Real>
int event_transfer(const Call<Real>& call, Direction direction, int fd) {
    const bool not_ready = probe(fd, direction);
    return measured(call, [&](Thread& thread, Outcome outcome) {
        if (!outcome.failed())
            outcome.result = sizeof(uint64_t);
        runtime::record_transfer(thread, {.direction = direction,
                                          .fd = fd,
                                          .requested = sizeof(uint64_t),
                                          .outcome = outcome,
                                          .not_ready = not_ready});
    });
}

template <class Real>
int prints_to_descriptor(const Call<Real>& call, int fd) {
    return measured(call, [=](Thread& thread, const Outcome& outcome) {
        const auto size = static_cast<uint64_t>(outcome.result);
        runtime::record_transfer(thread, {.direction = writing, .fd = fd, .requested = size, .outcome = outcome});
    });
}

void begin_own_system_call(Thread& thread, runtime::SystemCall& system_call);
void end_own_system_call(Thread& thread, runtime::SystemCall& system_call, int64_t result, const void* caller);

// Counts the call as events/system_calls.tsv counts the given system call.
template <class Real, class... Arguments>
IOGAUGE_INLINE auto as(const Call<Real>& call, long number, Arguments... arguments) {
    Thread* thread = enter(call.caller);
    if (!thread)
        return call();
    runtime::SystemCall system_call{.number = number, .arguments = {static_cast<uint64_t>(kernel::word(arguments))...}};
    begin_own_system_call(*thread, system_call);
    const auto result = call.make();
    end_own_system_call(*thread, system_call, result.number(), call.caller);
    return result.get();
}

template <class Real>
IOGAUGE_INLINE int stats(const Call<Real>& call, int directory, const char* path, const void* status) {
    return measured(call, runtime::record_stat, runtime::PathAt{directory, path},
                    static_cast<const struct stat*>(status));
}

// Closing any descriptor of a file drops the process's record locks on it, so the monitor must know of them.
IOGAUGE_INLINE void note_record_lock() {
    runtime::fork_gate.holds_record_locks = true;
}

template <class Real>
IOGAUGE_INLINE int controls_descriptor(const Call<Real>& call, int fd, int command, uintptr_t argument) {
    if (command == F_SETLK || command == F_SETLKW)
        note_record_lock();
    return as(call, SYS_fcntl, fd, command, argument);
}

template <class Real>
DIR* opens_directory(const Call<Real>& call) {
    return measured(call, [](Thread& thread, const Outcome& outcome) {
        runtime::record_other(thread, outcome);
        if (!outcome.failed())
            thread.process->descriptors.forget(IOGAUGE_LIBC(dirfd)(reinterpret_cast<DIR*>(outcome.result)));
    });
}

template <class Real>
int closes_directory(const Call<Real>& call, DIR* directory) {
    if (Thread* thread = directory ? enter(nullptr) : nullptr)
        thread->process->descriptors.forget(IOGAUGE_LIBC(dirfd)(directory));
    return measured(call, runtime::record_other);
}

// For the functions that, inside libc, put something else on descriptors 0 to 2 and may change directory.
template <class Real>
int replaces_standard_descriptors(const Call<Real>& call, int closed_fd) {
    const int result = call();
    if (Thread* thread = enter(call.caller)) {
        thread->process->descriptors.forget_range(0, 2);
        thread->process->descriptors.forget(closed_fd);
        thread->process->invalidate_working_directory();
        thread->finish_call(call.caller);
    }
    return result;
}

template <class Real>
auto walks_tree(const Call<Real>& call, bool changes_directory) {
    if (changes_directory)
        monitor.process.never_trust_working_directory();
    return call();
}

template <class Real>
int unloads(const Call<Real>& call) {
    // Without these two readings, the count at exit would miss what has been unloaded.
    objects_loaded();
    stacks::begin_unloading();
    const int result = call();
    stacks::end_unloading();
    objects_loaded();
    return result;
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
