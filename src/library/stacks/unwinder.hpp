// libunwind, made fit to run inside a wrapper. As it comes, it keeps a pipe on descriptors that the program may close
// and reuse, allocates at a thread's first use, takes locks that a forked child inherits, and never forgets what it
// learnt of an unloaded library. So the functions that it imports for these are replaced, in its own GOT alone.
#pragma once

#include "core/base/atomic.hpp"
#include "library/loader/loaded_object.hpp"

#include <cerrno>

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// What libunwind takes for a thread's own data. Only one unwinding may use it at a time.
struct UnwinderState {
    alignas(16) std::byte thread_local_block[128] = {};
    AddressRange frame_cache;

    // For when code has been unloaded.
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

// Lasts while libunwind is being called.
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
