// Finding a site takes some kilobytes of stack, which a small thread, a signal stack or a coroutine may not have.
#pragma once

#include "library/loader/loaded_object.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// The part of one thread's own stack that is known to have enough room below it.
class StackHeadroom {
public:
    // Call on the process's first thread.
    static void note_first_thread();

    [[nodiscard]] bool is_known_at(const void* position) const { return known_.holds(position); }
    // Asks the kernel, unless an earlier answer settles it.
    bool explore(const void* position);

private:
    AddressRange known_;
    uintptr_t top_ = 0;
    uintptr_t readable_from_ = 0;
    bool found_bottom_ = false;
};

// Signals must be blocked: a handler would find itself on a stack that is not the program's. The unwinder gets across.
extern "C" void iogauge_call_on_stack(void* argument, void (*function)(void*), void* top);

} // namespace iogauge::stacks
#pragma GCC visibility pop
