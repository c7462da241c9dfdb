// Asks the kernel what a signal does to this process.
#pragma once

#include "core/base/kernel.hpp"

#include <csignal>

namespace iogauge {

// The kernel's struct, which is not libc's.
struct SignalAction {
    void (*handler)(int);
    uint64_t flags;
    uint64_t restorer_and_mask[2];

    // Gives the default action if the kernel may not be asked.
    static SignalAction of(int signal) {
        SignalAction action{};
        if (kernel::may_call(SYS_rt_sigaction))
            kernel::call(SYS_rt_sigaction, signal, nullptr, &action, sizeof(uint64_t));
        return action;
    }

    [[nodiscard]] bool has_handler() const { return handler != SIG_DFL && handler != SIG_IGN; }
};

// Also true if the kernel may not be asked.
inline bool may_be_on_signal_stack() {
    stack_t stack{};
    return kernel::call(SYS_sigaltstack, nullptr, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) != 0;
}

} // namespace iogauge
