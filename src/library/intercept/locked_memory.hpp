// mlockall would lock the monitor's memory too, and so use up what the program is allowed to lock.
#pragma once

#include "library/intercept/call.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// Takes mlockall's result, and returns the one that the program would have got without the monitor.
int unlock_own_memory(int result, int flags, int errno_before);

template <class Real>
int locks_all(const Call<Real>& call, int flags) {
    const int errno_before = errno;
    return unlock_own_memory(static_cast<int>(call()), flags, errno_before);
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
