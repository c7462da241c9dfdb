// Stopping a thread, or sending it a signal that it ignores, makes a few calls fail with EINTR that would not have
// failed untraced.
#pragma once

#include "library/runtime/system_calls.hpp"

#include <optional>

namespace iogauge::trap {

inline constexpr long restart_unless_handled = -514; // the kernel's ERESTARTNOHAND

// If the stopped thread is in such a call, replaces the call's EINTR with `result` and returns true.
bool hide_interruption(int tid, long result = restart_unless_handled);

// False if the running thread waits in a call that an interruption could make fail, or cut short.
bool can_be_interrupted(int tid);

struct Timeout {
    int64_t ns;
    long result; // of the call, when the time is up
};
std::optional<Timeout> timeout_of(int pid, const runtime::SystemCall& call, runtime::Memory& memory);

} // namespace iogauge::trap
