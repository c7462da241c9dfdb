// Raw system calls, as `syscall()` and the tracer meet them. events/system_calls.tsv says what each one means.
#pragma once

#include "library/runtime/process.hpp"

#include <array>

namespace iogauge::runtime {

// The measured process's memory. What is returned stays valid until the call has been recorded; null if unreadable.
class Memory {
public:
    // For memory that the kernel has just accepted.
    virtual const void* view(uintptr_t address, size_t size) = 0;
    virtual const char* text(uintptr_t address) = 0;
    // For memory that the kernel has not yet seen, which may be unmapped.
    virtual const void* view_unchecked(uintptr_t address, size_t size) = 0;

protected:
    ~Memory() = default;
};

struct SystemCall {
    long number = 0;
    std::array<uint64_t, 6> arguments{};
    Outcome outcome{}; // before the call, only its start
    bool not_ready = false;
    FileOnDevice closing{};
};

std::span<const long> measured_system_calls();
bool is_measured_system_call(long number);

// Each call needs both, around the kernel's work.
void begin_system_call(Thread& thread, SystemCall& call, Memory& memory);
void record_system_call(Thread& thread, const SystemCall& call, Memory& memory);

} // namespace iogauge::runtime
