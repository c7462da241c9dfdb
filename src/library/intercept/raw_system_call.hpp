// The function that events/entry_points.tsv uses for `syscall`.
#pragma once

#include "library/intercept/liburing.hpp"
#include "library/intercept/locked_memory.hpp"
#include "library/intercept/mappings.hpp"
#include "library/intercept/processes.hpp"
#include "library/intercept/sandbox.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// `c` and `d` are the parameters that `call` will pass on.
template <class Real>
IOGAUGE_INLINE long raw_system_call(const Call<Real>& call, long number, long a, long b, long& c, long& d, long e,
                                    long f) {
    switch (number) {
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_madvise:
        return changes_memory(call, number, a, b, c, d, e, f);
    case SYS_io_uring_setup:
        return sets_up_ring(call, a, reinterpret_cast<void*>(b));
    case SYS_seccomp:
        return controls_seccomp(call, a, c);
    case SYS_prctl:
        return controls_process(call, static_cast<int>(a), b, c);
    case SYS_mlockall:
        return locks_all(call, static_cast<int>(a));
    case SYS_execve:
        return executes(call, {.path = reinterpret_cast<const char*>(a)}, reinterpret_cast<char* const*&>(c));
    case SYS_execveat:
        return executes(call, {static_cast<int>(a), reinterpret_cast<const char*>(b)},
                        reinterpret_cast<char* const*&>(d));
    default:
        return runtime::is_measured_system_call(number) ? as(call, number, a, b, c, d, e, f) : call();
    }
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
