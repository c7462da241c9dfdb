// Raw system calls, as `syscall()` and the tracer meet them. events/system_calls.tsv says what each one means.
#pragma once

#include "library/runtime/process.hpp"

#include <array>
#include <sys/syscall.h>

// Older headers lack these, which are the same on every processor.
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#define SYS_io_uring_enter 426
#define SYS_io_uring_register 427
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

namespace iogauge::runtime {

// The measured process's memory. What is returned stays valid until the call has been recorded; null if unreadable.
class Memory {
public:
    // For memory that the kernel has just accepted.
    virtual const void* view(uintptr_t address, size_t size) = 0;
    virtual const char* text(uintptr_t address) = 0;
    // For memory that the kernel has not yet seen, which may be unmapped.
    virtual const void* view_unchecked(uintptr_t address, size_t size) = 0;
    virtual const char* text_unchecked(uintptr_t address) = 0;

protected:
    ~Memory() = default;
};

struct SystemCall {
    long number = 0;
    std::array<uint64_t, 6> arguments{};
    Outcome outcome{}; // before the call, only its start
    bool not_ready = false;
    // Whether the ends of the range that it changes may lie inside huge pages of a file.
    bool cuts_at_start = false;
    bool cuts_at_end = false;
    FileOnDevice closing{}; // the file whose descriptor or mapping it takes away
};

std::span<const long> measured_system_calls();
bool is_measured_system_call(long number);

// For the calls on memory, once they have begun: most concern no file, and need not be recorded.
bool needs_result(const SystemCall& call);

// Each call needs both, around the kernel's work.
void begin_system_call(Thread& thread, SystemCall& call, Memory& memory);
void record_system_call(Thread& thread, const SystemCall& call, Memory& memory);

// For a program that is about to exit or exec: counts what is in its rings and mappings.
void count_before_end(Thread& thread, Memory& memory);

} // namespace iogauge::runtime
