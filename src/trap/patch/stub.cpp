#include "trap/patch/stub.hpp"

#include "core/base/atomic.hpp"

#include <cstddef>
#include <cstring>
#include <sys/syscall.h>

namespace iogauge::trap {

// The stub uses no stack, since Go's may have no room. It may change only rcx and r11, as a system call does, and the
// flags. No signal handler runs while a thread is in it: the tracer moves the thread out first.
extern "C" const uint8_t stub_start[], stub_checks[], stub_saved[], stub_returned[], stub_stored[], stub_written[],
    stub_refused[], stub_slow[], stub_after_slow[], stub_end[];

// The function only lends the assembler its constants, and is never called.
[[gnu::used]] static void define_stub() {
    asm(R"(
    .pushsection .rodata
stub_start:
    .nops 5                             # A replaced `mov` takes this place.
stub_checks:
    rdgsbase %%r11                      # The program may have set the base itself, without a system call.
    mov %%r11, %%rcx
    sub stub_start - %c[code] + %c[shared](%%rip), %%rcx
    cmp %[shared_size], %%rcx
    jae stub_slow
    cmp $31, %%rax
    ja stub_slow
    mov %[numbers], %%ecx
    bt %%eax, %%ecx
    jnc stub_slow
    cmp %[descriptors], %%edi
    jae stub_slow
    mov %c[written](%%r11), %%rcx
    cmp %c[limit](%%r11), %%rcx
    jae stub_slow
    and %[last_call], %%ecx
    shl $6, %%ecx
    lea %c[calls](%%r11, %%rcx), %%rcx
    mov %%eax, (%%rcx)
    mov %%edi, 4(%%rcx)
    mov %%rsi, 8(%%rcx)
    mov %%rdx, 16(%%rcx)
    mov %%r10, 24(%%rcx)
    mov %%r9, 32(%%rcx)
stub_saved:
    mov %%rcx, %%rax
    xchg %%rax, %c[in_flight](%%r11)    # A tracer that closes the descriptor after the next test will see this.
    mov stub_start - %c[code] + %c[shared](%%rip), %%rax
    mov %%edi, %%edx
    cmpb $0, %c[is_open](%%rax, %%rdx)
    je stub_refused
    rdtsc
    mov %%eax, 40(%%rcx)
    mov %%edx, 44(%%rcx)
    mov (%%rcx), %%eax
    mov 16(%%rcx), %%rdx
    mov stub_start - %c[code](%%rip), %%r9
    syscall
stub_returned:
    mov %%gs:%c[in_flight], %%rcx
    mov %%rax, 56(%%rcx)
stub_stored:
    rdtsc
    mov %%eax, 48(%%rcx)
    mov %%edx, 52(%%rcx)
    mov 56(%%rcx), %%rax
    mov 16(%%rcx), %%rdx
    mov 32(%%rcx), %%r9
    incq %%gs:%c[written]
stub_written:
    movq $0, %%gs:%c[in_flight]
    jmp stub_after_slow
stub_refused:
    mov (%%rcx), %%eax
    mov 16(%%rcx), %%rdx
    movq $0, %c[in_flight](%%r11)
stub_slow:
    syscall
stub_after_slow:
    .byte 0xe9                          # This jumps to the instruction after the site.
    .long 0
stub_end:
    .org stub_start + %c[code_size]     # This fails if the stub is too long.
    .popsection
    )" ::[code] "i"(offsetof(Stub, code)),
        [code_size] "i"(sizeof(Stub::code)), [shared] "i"(offsetof(Stub, shared_calls)),
        [shared_size] "i"(sizeof(SharedCalls)),
        [numbers] "i"(1 << SYS_read | 1 << SYS_write | 1 << SYS_pread64 | 1 << SYS_pwrite64),
        [descriptors] "i"(SharedCalls::most_descriptors), [is_open] "i"(offsetof(SharedCalls, is_descriptor_open)),
        [written] "i"(offsetof(CallBuffer, written)), [limit] "i"(offsetof(CallBuffer, limit)),
        [in_flight] "i"(offsetof(CallBuffer, in_flight)), [calls] "i"(offsetof(CallBuffer, calls)),
        [last_call] "i"(CallBuffer::capacity - 1));
}

namespace {

uint64_t offset_of(const uint8_t* label) {
    return reinterpret_cast<uintptr_t>(label) - reinterpret_cast<uintptr_t>(stub_start);
}

void set_distance(uint8_t* operand, uint64_t next_instruction, uint64_t target) {
    const auto distance = static_cast<int32_t>(target - next_instruction);
    std::memcpy(operand, &distance, sizeof distance);
}

} // namespace

Stub Stub::make(uint64_t address, uint64_t shared_calls, const Site& site) {
    Stub stub{passing_mark, address, shared_calls, site, {}};
    const uint64_t length = offset_of(stub_end);
    std::memcpy(stub.code.data(), stub_start, length);
    if (!site.uses_padding())
        std::memcpy(stub.code.data(), site.replaced.data(), jump_size);
    set_distance(&stub.code[length - sizeof(int32_t)], address + offsetof(Stub, code) + length,
                 site.address + system_call_size);
    return stub;
}

std::array<uint8_t, jump_size> Stub::jump() const {
    std::array<uint8_t, jump_size> bytes{0xe9};
    set_distance(&bytes[1], site.jump + jump_size, address + offsetof(Stub, code));
    return bytes;
}

std::array<uint8_t, system_call_size> Stub::short_jump() const {
    return {0xeb, static_cast<uint8_t>(site.jump - (site.address + system_call_size))};
}

bool Stub::leave(user_regs_struct& registers, const CallBuffer* buffer) const {
    const uint64_t place = holds(registers.rip) ? registers.rip - address - offsetof(Stub, code) : 0;
    const auto is_between = [&](const uint8_t* first, const uint8_t* end) {
        return place >= offset_of(first) && place < offset_of(end);
    };
    const bool is_unfinished = buffer && is_between(stub_returned, stub_written);
    if (buffer && (is_between(stub_saved, stub_written) || is_between(stub_refused, stub_slow))) {
        const BufferedCall& call = buffer->calls[load(buffer->written) % CallBuffer::capacity];
        if (!is_between(stub_returned, stub_stored))
            registers.rax = is_unfinished ? call.result : call.number;
        registers.rdx = call.size;
        registers.r9 = call.sixth_argument;
    }
    // To restart a call, the kernel steps back by two bytes. That is right for the short jump too.
    if (is_between(stub_returned, stub_refused) || is_between(stub_after_slow, stub_end))
        registers.rip = registers.rcx = site.address + system_call_size;
    else
        registers.rip = is_between(stub_start, stub_checks) && !site.uses_padding() ? site.jump : site.address;
    return is_unfinished;
}

} // namespace iogauge::trap
