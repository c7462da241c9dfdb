// Guards a short step that makes none of the program's own calls. Unlike a mutex it cannot deadlock: a signal handler
// that interrupts the holder is refused at once, and another thread after a second.
#pragma once

#include "core/base/kernel.hpp"

namespace iogauge {

// All zeroes is a free lock.
struct BriefLock {
    const void* holder = nullptr;
    bool is_overdue = false;
};

class BrieflyLocked {
public:
    // `thread` is any address that stands for the calling thread. One that `is_alone` in its process is spared the
    // locked instruction, which is slow after a system call.
    IOGAUGE_INLINE BrieflyLocked(BriefLock& lock, const void* thread, bool is_alone = false) : lock_(lock) {
        if (is_alone && IOGAUGE_LIKELY(!load(lock.holder))) {
            store(lock.holder, thread);
            signal_fence();
        } else {
            is_held_ = replace_if(lock.holder, nullptr, thread) || await(thread);
        }
    }
    IOGAUGE_INLINE ~BrieflyLocked() {
        if (is_held_) {
            store(lock_.is_overdue, false);
            store(lock_.holder, nullptr);
        }
    }
    BrieflyLocked(const BrieflyLocked&) = delete;
    BrieflyLocked& operator=(const BrieflyLocked&) = delete;

    explicit operator bool() const { return is_held_; }

private:
    IOGAUGE_COLD bool await(const void* thread) {
        if (load(lock_.holder) == thread || load(lock_.is_overdue))
            return false;
        bool is_taken = false;
        const auto take = [&] { return is_taken = !load(lock_.holder) && replace_if(lock_.holder, nullptr, thread); };
        constexpr int spins = 20'000;
        for (int spin = 0; spin < spins && !take(); ++spin) {
        }
        if (!is_taken && !kernel::await_briefly(take))
            store(lock_.is_overdue, true);
        return is_taken;
    }

    BriefLock& lock_;
    bool is_held_ = true;
};

} // namespace iogauge
