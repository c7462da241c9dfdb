#include "library/stacks/headroom.hpp"

#include "core/base/kernel.hpp"
#include "core/base/signal_action.hpp"
#include "library/loader/libc.hpp"

#include <pthread.h>
#include <sys/auxv.h>

asm(".pushsection .text\n.balign 4\n.globl iogauge_call_on_stack\n.hidden iogauge_call_on_stack\n"
    ".type iogauge_call_on_stack, %function\niogauge_call_on_stack:\n.cfi_startproc\n" IOGAUGE_CALL_ON_STACK_CODE
    ".cfi_endproc\n.size iogauge_call_on_stack, .-iogauge_call_on_stack\n.popsection");

namespace iogauge::stacks {
namespace {

constexpr uintptr_t page = 4096;
constexpr uintptr_t needed = uintptr_t{24} << 10; // includes space for a signal handler
constexpr uintptr_t deepest = uintptr_t{8} << 20;

constinit uintptr_t first_thread = 0;

// glibc keeps a thread's descriptor at the top of its stack. For the main thread, the kernel's AT_RANDOM bytes lie near
// the top instead.
uintptr_t top_of_own_stack() {
    const auto self = static_cast<uintptr_t>(IOGAUGE_LIBC(pthread_self)());
    return (self == first_thread ? libc::auxiliary_value(AT_RANDOM) : self) / page * page + page;
}

} // namespace

void StackHeadroom::note_first_thread() {
    first_thread = static_cast<uintptr_t>(IOGAUGE_LIBC(pthread_self)());
}

bool StackHeadroom::explore(const void* position) {
    if (top_ == 0)
        readable_from_ = top_ = top_of_own_stack();
    const auto here = reinterpret_cast<uintptr_t>(position);
    if (known_.holds(position) || top_ - here > deepest || found_bottom_ || may_be_on_signal_stack())
        return known_.holds(position);
    // An unreadable guard page lies below each stack, so this scan stops before it reaches another stack.
    kernel::Readability memory;
    while (readable_from_ > here - needed && !found_bottom_) {
        found_bottom_ = !memory.holds(reinterpret_cast<void*>(readable_from_ - page), 1);
        readable_from_ -= found_bottom_ ? 0 : page;
    }
    if (top_ - readable_from_ > needed)
        known_ = {readable_from_ + needed, top_ - readable_from_ - needed};
    return known_.holds(position);
}

} // namespace iogauge::stacks
