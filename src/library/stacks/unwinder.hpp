// Unmodified libunwind is unsafe inside a wrapper: it keeps a pipe that the program may close, allocates at a thread's
// first use, takes locks that a forked child inherits, and caches data about unloaded libraries. The imports behind
// these are therefore replaced, in libunwind's own GOT only.
#pragma once

#include "core/base/atomic.hpp"
#include "library/loader/loaded_object.hpp"

#include <cerrno>

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Stands in for libunwind's thread-local data. Only one unwinding may use it at a time.
struct UnwinderState {
    alignas(16) std::byte thread_local_block[128] = {};
    AddressRange frame_cache;

    // Drops libunwind's caches, which are stale once code has been unloaded.
    void forget_frames();
};

struct Unwinder {
    int (*backtrace)(void** frames, int most) = nullptr; // null until it has been loaded
    // False for a build of libunwind whose thread-local data cannot be replaced. It then runs without its cache, and
    // must not be re-entered by a signal handler.
    bool takes_state = false;
};
extern constinit Unwinder unwinder;
extern constinit thread_local UnwinderState* unwinding __attribute__((tls_model("initial-exec")));

// Calls the loader, so it is not for wrappers. False if libunwind is absent or fails a trial.
bool load_unwinder();

// While this object lives, libunwind's replaced imports use `state`. It also preserves errno.
class Unwinding {
public:
    IOGAUGE_INLINE explicit Unwinding(UnwinderState& state) : interrupted_(std::exchange(unwinding, &state)) {}
    IOGAUGE_INLINE ~Unwinding() {
        unwinding = interrupted_;
        errno = saved_errno_;
    }
    Unwinding(const Unwinding&) = delete;
    Unwinding& operator=(const Unwinding&) = delete;

private:
    int saved_errno_ = errno;
    UnwinderState* interrupted_;
};

// The first frame is in the function that this is inlined into.
IOGAUGE_INLINE size_t unwind(int (*backtrace)(void**, int), UnwinderState& state, void** frames, size_t most) {
    const Unwinding now_unwinding(state);
    const int count = backtrace(frames, static_cast<int>(most));
    return count > 0 ? count : 0;
}

} // namespace iogauge::stacks
#pragma GCC visibility pop
