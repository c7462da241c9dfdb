// The formulas of events/entry_points.tsv for calls on descriptors and paths.
#pragma once

#include "library/intercept/call.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/metadata.hpp"
#include "library/runtime/operations.hpp"
#include "library/runtime/system_calls.hpp"
#include "library/runtime/transfers.hpp"
#include "library/stacks/capture.hpp"
#include "library/stacks/search.hpp"

#include <dirent.h>
#include <fts.h>
#include <ftw.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Whether a transfer on `fd` would have to wait now.
bool is_not_ready(int fd, Direction direction);

IOGAUGE_INLINE bool probe(int fd, Direction direction) {
    return IOGAUGE_UNLIKELY(monitor.probe_users != 0) && is_not_ready(fd, direction);
}

// Finds the call's site from as near the wrapper as it can, since each frame in between must be unwound.
__attribute__((noinline)) inline void record_with_site(Thread& thread, const Transfer& call) {
    stacks::search_ahead(
        thread, operation_of(call.direction),
        __builtin_frame_address(0), [&]() __attribute__((always_inline)) { runtime::record_transfer(thread, call); });
}

// Does what libc would do before a transfer, which may cancel the thread. Returns false if that is not possible, and
// otherwise the wrapper may make the system call itself. Kernels that guard against speculation clear the processor's
// return predictor, so returning through libc's frame would cost as much as all the counting.
IOGAUGE_INLINE bool prepare_to_skip_libc(int fd) {
    if (IOGAUGE_LIKELY(*monitor.shortcuts.is_alone))
        return true;
    // Another thread may cancel this one. A request that is pending takes effect here, as it would in libc. One that
    // comes during the call waits for the next cancellation point, so the call must be one that ends by itself.
    void (*const test_cancel)() = monitor.shortcuts.test_cancel;
    if (IOGAUGE_UNLIKELY(!test_cancel) || IOGAUGE_UNLIKELY(!runtime::is_on_local_file(monitor.process, fd)))
        return false;
    test_cancel();
    return true;
}

template <Direction direction, long number, class Real>
IOGAUGE_INLINE ssize_t measure_transfer(Thread& thread, bool is_timed, const Call<Real>& call, int fd,
                                        const void* buffer, size_t size, int64_t offset) {
    const bool not_ready = probe(fd, direction);
    const bool skips_libc = number >= 0 && prepare_to_skip_libc(fd);
    const Ticks start = is_timed ? now() : 0;
    const ssize_t result = IOGAUGE_LIKELY(skips_libc)
                               ? kernel::with_errno(kernel::call_for_program(number, fd, buffer, size, offset))
                               : call();
    const Ticks end = is_timed ? now() : 0;
    // Each use builds its own from plain values. One that is copied would be kept in memory, even on the inline path.
    const auto described = [&](int error) __attribute__((always_inline)) {
        return Transfer{.direction = direction,
                        .fd = fd,
                        .offset = offset,
                        .requested = size,
                        .buffer = reinterpret_cast<uintptr_t>(buffer),
                        .outcome = {result, error, {start, end}},
                        .not_ready = not_ready};
    };
    if (IOGAUGE_UNLIKELY(thread.keeps_call_sites))
        record_with_site(thread, described(result < 0 ? errno : 0));
    else if (number < 0 || IOGAUGE_UNLIKELY(!runtime::record_ordinary_transfer(thread, monitor.process, described(0))))
        runtime::record_transfer(thread, described(result < 0 ? errno : 0));
    thread.finish_call(call.caller);
    return result;
}

// `number` is given for a function that is nothing but that system call.
template <Direction direction, long number = -1, class Real>
IOGAUGE_INLINE ssize_t transfer(const Call<Real>& call, int fd, const void* buffer, size_t size,
                                int64_t offset = at_position) {
    Thread* thread = enter(call.caller);
    if (!thread) [[unlikely]]
        return call();
    const bool is_timed = monitor.clock_users != 0;
    // The compiler makes two versions of the commonest wrappers, and drops all work on times from one of them.
    if (number >= 0 && __builtin_expect_with_probability(!is_timed, true, 0.3))
        return measure_transfer<direction, number>(*thread, false, call, fd, buffer, size, offset);
    return measure_transfer<direction, number>(*thread, is_timed, call, fd, buffer, size, offset);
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

// For a function that returns its error and leaves errno alone.
template <class Real>
int returns_error(const Call<Real>& call, void (*record)(Thread&, const Outcome&, int), int fd) {
    return measured(call, [=](Thread& thread, const Outcome& outcome) {
        record(thread, {outcome.result != 0 ? -1 : 0, static_cast<int>(outcome.result), outcome.time}, fd);
    });
}

template <class Real>
DIR* opens_directory(const Call<Real>& call, const char* path) {
    return measured(call, [=](Thread& thread, Outcome outcome) {
        if (!outcome.failed())
            outcome.result = IOGAUGE_LIBC(dirfd)(reinterpret_cast<DIR*>(outcome.result));
        runtime::record_opendir(thread, outcome, path);
    });
}

// Only errno tells a failure from the directory's end.
template <class Real>
void* reads_directory(const Call<Real>& call, DIR* directory) {
    const int earlier_error = std::exchange(errno, 0);
    void* entry = measured(call, [=](Thread& thread, Outcome outcome) {
        outcome.result = outcome.error != 0 ? -1 : 0;
        runtime::record_readdir(thread, outcome, directory ? IOGAUGE_LIBC(dirfd)(directory) : -1);
    });
    if (errno == 0)
        errno = earlier_error;
    return entry;
}

template <class Real>
int closes_directory(const Call<Real>& call, DIR* directory) {
    runtime::FileOnDevice closing;
    if (Thread* thread = directory ? enter(nullptr) : nullptr)
        closing = thread->process->open_files.note_closing(IOGAUGE_LIBC(dirfd)(directory));
    return measured(call, [&](Thread& thread, const Outcome& outcome) {
        runtime::count_operation(thread, IoOperation::other, runtime::subject_of(thread, closing), outcome);
    });
}

// For the functions that, inside libc, put something else on descriptors 0 to 2 and may change directory.
template <class Real>
int replaces_standard_descriptors(const Call<Real>& call, int closed_fd) {
    const int result = call();
    if (Thread* thread = enter(call.caller)) {
        thread->process->descriptors.forget_range(0, 2);
        thread->process->descriptors.forget(closed_fd);
        thread->process->names.invalidate_working_directory();
        thread->finish_call(call.caller);
    }
    return result;
}

template <class Real>
auto walks_tree(const Call<Real>& call, bool changes_directory) {
    if (changes_directory)
        monitor.process.names.never_trust_working_directory();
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
