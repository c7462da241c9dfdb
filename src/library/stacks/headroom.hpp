// Finding a site takes some kilobytes of stack, which a small thread, a signal stack or a coroutine may not have.
#pragma once

#include "library/loader/loaded_object.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::stacks {

// Tracks the part of a thread's stack that is known to have enough free space below it for unwinding.
class StackHeadroom {
public:
    // Call on the process's first thread.
    static void note_first_thread();

    [[nodiscard]] bool is_known_at(const void* position) const { return known_.holds(position); }
    // Returns whether there is enough stack below `position`. It probes pages with system calls unless the answer is
    // known.
    bool explore(const void* position);

private:
    AddressRange known_;
    uintptr_t top_ = 0;
    uintptr_t readable_from_ = 0;
    bool found_bottom_ = false;
};

// Calls `function` on the stack that ends at `top`; unwinding continues into the original stack. Signals must be
// blocked, or the program's handlers would run on the new stack.
extern "C" void iogauge_call_on_stack(void* argument, void (*function)(void*), void* top);

} // namespace iogauge::stacks
#pragma GCC visibility pop
