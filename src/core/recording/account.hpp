// What the kernel says of a process: the bytes that it moved, the resources that it used, and how its children ended.
// The structs are stored: append fields, never insert.
#pragma once

#include "core/recording/layout.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

namespace iogauge::recording {

// From getrusage.
struct Usage {
    uint64_t is_known;
    uint64_t cpu_ns;
    uint64_t kernel_ns; // the part of `cpu_ns` in the kernel
    uint64_t major_faults;
    ByDirection<uint64_t> storage_bytes;
    uint64_t peak_memory; // 0 if unknown

    static Usage of(const rusage& usage) {
        const auto ns = [](timeval time) {
            return static_cast<uint64_t>(time.tv_sec * ns_per_second + time.tv_usec * 1000);
        };
        const auto bytes = [](long blocks) { return static_cast<uint64_t>(blocks) * 512; };
        return {1,
                ns(usage.ru_utime) + ns(usage.ru_stime),
                ns(usage.ru_stime),
                static_cast<uint64_t>(usage.ru_majflt),
                {bytes(usage.ru_inblock), bytes(usage.ru_oublock)},
                static_cast<uint64_t>(usage.ru_maxrss) * 1024};
    }

    // Both leave the peak alone. A difference stops at 0.
    void add(const Usage& other) {
        combine(other, [](uint64_t own, uint64_t more) { return own + more; });
    }
    void subtract(const Usage& other) {
        combine(other, [](uint64_t own, uint64_t less) { return own - std::min(own, less); });
    }

private:
    template <class Operation>
    void combine(const Usage& other, Operation operation) {
        is_known &= other.is_known;
        cpu_ns = operation(cpu_ns, other.cpu_ns);
        kernel_ns = operation(kernel_ns, other.kernel_ns);
        major_faults = operation(major_faults, other.major_faults);
        for (const Direction direction : directions)
            storage_bytes[direction] = operation(storage_bytes[direction], other.storage_bytes[direction]);
    }
};

// A child that was waited for.
struct ChildEnd {
    int32_t pid;  // 0 if libc did the waiting, as in `system`
    int32_t code; // the exit status or signal
    Ending ending;
    uint32_t reserved;
    Ticks ticks;
    Usage usage; // with that of the children that it waited for

    // `status` is wait's.
    static ChildEnd of(int pid, int status, const Usage& usage) {
        const bool was_killed = WIFSIGNALED(status);
        return {pid,
                was_killed ? WTERMSIG(status) : WEXITSTATUS(status),
                was_killed ? Ending::signalled : Ending::exited,
                0,
                now(),
                usage};
    }
};

// In a launcher's file: `rchar` and `wchar` of all processes that it has waited for, valid once `known` is set.
struct KernelAccount {
    ByDirection<uint64_t> bytes;
    uint64_t known;
};

// The kernel's account of a process is `rchar` and `wchar` in /proc/PID/io. It starts from 0 at a fork, goes on through
// an exec, and gains a child's whole account when the child is waited for.
struct ProcessAccount {
    enum Flag : uint64_t {
        has_start = 1 << 0,
        has_end = 1 << 1,
        reaps_automatically = 1 << 2, // SIGCHLD was ignored, so the accounts of children may have been thrown away.
        left_children = 1 << 3,       // It had not waited for all its children when it ended.
    };
    uint64_t flags;
    // The account, less the bytes that this program's file explained at that moment.
    ByDirection<int64_t> unexplained_at_start;
    ByDirection<int64_t> unexplained_at_end;
    uint64_t own_bytes_read;    // by iogauge itself
    uint64_t objects_at_start;  // Compare with the header's `loaded_objects`.
    uint64_t programs_started;  // by children that had no recording yet
    uint64_t inherited_peak;    // getrusage's peak memory includes that of the process before its exec.
    uint64_t own_storage_bytes; // written for the recording
    Usage own;
    Usage with_children;
    uint64_t library_opens; // calls of dlopen
};

// The part of a thread's bytes that the kernel's account holds too.
inline uint64_t accounted_bytes(const Totals& totals, Direction direction, bool streams_hooked) {
    return totals.direct[direction].bytes + totals.socket[direction].bytes +
           (streams_hooked ? totals.buffer : totals.stream)[direction].bytes - totals.unaccounted_bytes[direction];
}

} // namespace iogauge::recording
