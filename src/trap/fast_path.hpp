// Lets a trapped program's reads and writes pass without a stop. A `syscall` that traps often is patched to record its
// calls in shared memory. docs/internals/patching.md has the design.
#pragma once

#include "library/runtime/system_calls.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace iogauge::trap {

// The seccomp filter lets a transfer pass if its unused sixth argument has this value. The tracer also recognises its
// own memory in a program by it.
inline constexpr uint64_t passing_mark = 0x9d6f'1c83'57e4'b02a;

inline bool is_patched_call(long number) {
    return number == SYS_read || number == SYS_write || number == SYS_pread64 || number == SYS_pwrite64;
}

// A signal cuts this call short while it runs, and /proc does not tell that from a thread that runs its own code. So it
// is trapped, and followed to its exit like a measured call.
inline constexpr long fragile_call = SYS_getrandom;
inline constexpr uint64_t most_safe_random_bytes = 256;

// A call that must trap if its argument, masked, has the value, because it could disturb the patches or be disturbed.
struct WatchedCall {
    long number;
    unsigned argument = 0;
    uint64_t mask = 0;
    uint64_t value = 0;
};
std::vector<WatchedCall> calls_watched_for_patches();

// What one tracer's programs have in common.
struct PatchingState {
    bool has_patched = false;
    bool may_read_clock = true; // A program can forbid that for itself and all its descendants.
    // Starts the timely collection of buffered calls. False if that is impossible.
    std::function<bool()> start_collecting;
    // Stops all other threads of the thread's program until the tracer's next turn, and returns those that it had to
    // interrupt. Unless it must, it returns nothing where that might disturb a call.
    std::function<std::optional<std::vector<int>>(int tid, bool must)> stop_other_threads;
};

// There is one for each program. A `tid` is that of a thread that is stopped.
class FastPath {
public:
    enum class Entry : uint8_t {
        proceeds,
        repeats,  // The call is skipped, and the thread will make it again.
        borrowed, // The same, but it first makes a call for the tracer. `end_borrowed_call` is due at the exit stop.
    };

    virtual ~FastPath() = default;

    virtual void on_first_stop(int tid) = 0;
    virtual void on_clone(int tid) = 0;
    virtual Entry on_entry(int tid, runtime::Thread& thread, const runtime::SystemCall& call,
                           uint64_t next_instruction) = 0;
    virtual void end_borrowed_call(int tid, int64_t result) = 0;
    virtual void on_exit(int tid) = 0;
    // For any other stop. Moves the thread out of patched code, so that a handler finds it where it would be untraced.
    // Returns the call that it had made there but not recorded, whose result may be one of the kernel's restart codes.
    virtual std::optional<runtime::SystemCall> on_interruption(int tid) = 0;
    virtual void trap_next_call(int tid) = 0;
    virtual void on_end(int tid) = 0;

    // Counts the buffered calls, and returns how many there were.
    virtual size_t collect() = 0;
    // These come around each change to what is known of the descriptors. `call` is null if it may concern them all.
    virtual void before_change(const runtime::SystemCall* call) = 0;
    virtual void after_change(const runtime::SystemCall& call) = 0;
};

// Null where code cannot be patched: on other processors than x86-64, before Linux 5.9, or without Zydis.
std::unique_ptr<FastPath> make_fast_path(runtime::Process& process, PatchingState& state, bool began_by_fork);

} // namespace iogauge::trap
