// Everything that depends on the processor, but for what only a tracer needs: see trap/arch_registers.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <elf.h>
#include <linux/audit.h>

#define IOGAUGE_EXPORT __attribute__((visibility("default")))
#define IOGAUGE_INLINE inline __attribute__((always_inline))
#define IOGAUGE_COLD __attribute__((cold, noinline))
// Unlike [[likely]], these hold for one operand of a condition, and survive inlining.
#define IOGAUGE_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), true)
#define IOGAUGE_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), false)
// For a large static buffer. The linker sorts by alignment, so this keeps it from between the small variables, which
// every process touches.
#define IOGAUGE_APART __attribute__((aligned(64)))

namespace iogauge::arch {

inline constexpr size_t cache_line = 64;

#if defined(__x86_64__)

inline constexpr size_t largest_page = 4096;
inline constexpr uint64_t ticks_in_about_a_millisecond = uint64_t{1} << 22;
inline constexpr uint32_t jump_slot_relocation = R_X86_64_JUMP_SLOT;
inline constexpr uint32_t got_relocation = R_X86_64_GLOB_DAT;
inline constexpr uint32_t pointer_relocation = R_X86_64_64;
inline constexpr int frame_pointer_register = 6; // as DWARF numbers them
inline constexpr bool calls_push_return_address = true;
inline constexpr const char* vdso_clock_gettime = "__vdso_clock_gettime";
inline constexpr uint16_t elf_machine = EM_X86_64;
inline constexpr uint32_t audit_architecture = AUDIT_ARCH_X86_64;
// A signal handler returns to these instructions, which call rt_sigreturn.
inline constexpr uint8_t signal_return_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

IOGAUGE_INLINE uint64_t cycle_counter() {
    return __builtin_ia32_rdtsc();
}

// One instruction, so that a signal handler cannot split it; no lock prefix, since a counter has one writer.
IOGAUGE_INLINE void add_unshared(uint64_t& counter, uint64_t amount) {
    asm("addq %1, %0" : "+m"(counter) : "er"(amount) : "cc");
}

IOGAUGE_INLINE uint64_t fetch_add_unshared(uint64_t& counter, uint64_t amount) {
    asm volatile("xaddq %1, %0" : "+m"(counter), "+r"(amount) : : "cc");
    return amount;
}

IOGAUGE_INLINE long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

// Defines `name` to call `chooser(first, second, third, caller)` and jump, with the same three arguments, to the
// function that it returns. That function sees no frame of the wrapper's, and the program as its caller.
#define IOGAUGE_FRAMELESS_WRAPPER(name, chooser)                                                                       \
    asm(".pushsection .text\n.globl " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\nendbr64\n"         \
        "mov (%rsp), %rcx\nsub $24, %rsp\n.cfi_adjust_cfa_offset 24\n"                                                 \
        "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\nmov %rdx, 16(%rsp)\ncall " chooser "\n"                                  \
        "mov (%rsp), %rdi\nmov 8(%rsp), %rsi\nmov 16(%rsp), %rdx\nadd $24, %rsp\n.cfi_adjust_cfa_offset -24\n"         \
        "jmp *%rax\n.cfi_endproc\n.size " name ", .-" name "\n.popsection")

// The body of `f(argument, function, stack_top)`, which calls `function(argument)` on that stack and can be unwound.
#define IOGAUGE_CALL_ON_STACK_CODE                                                                                     \
    "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\nmov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"           \
    "mov %rdx, %rsp\ncall *%rsi\nleave\n.cfi_def_cfa %rsp, 8\nret\n"

// A GOT entry that is not bound yet leads to code that asks the loader, from wherever it is called.
inline constexpr bool lazy_entries_can_be_called = true;

// The stub's number is in r11. The six arguments in registers and the next four words go into one array.
#define IOGAUGE_NUMBERED_STUB_CODE "endbr64\nmov $.Lstub_number, %r11d\njmp 1f\n"
#define IOGAUGE_AFTER_STUBS_CODE(function)                                                                             \
    "sub $88, %rsp\n.cfi_adjust_cfa_offset 88\nmov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\nmov %rdx, 16(%rsp)\n"              \
    "mov %rcx, 24(%rsp)\nmov %r8, 32(%rsp)\nmov %r9, 40(%rsp)\nmovups 96(%rsp), %xmm0\nmovups %xmm0, 48(%rsp)\n"       \
    "movups 112(%rsp), %xmm0\nmovups %xmm0, 64(%rsp)\nmov %r11d, %edi\nmov %rsp, %rsi\nmov 88(%rsp), %rdx\n"           \
    "call " function "\nadd $88, %rsp\n.cfi_adjust_cfa_offset -88\nret\n"

#define IOGAUGE_PROCESSOR_NAME "x86_64"

#elif defined(__aarch64__)

inline constexpr size_t largest_page = 65536;
inline constexpr uint64_t ticks_in_about_a_millisecond = uint64_t{1} << 17;
inline constexpr uint32_t jump_slot_relocation = R_AARCH64_JUMP_SLOT;
inline constexpr uint32_t got_relocation = R_AARCH64_GLOB_DAT;
inline constexpr uint32_t pointer_relocation = R_AARCH64_ABS64;
inline constexpr int frame_pointer_register = 29;
inline constexpr bool calls_push_return_address = false;
inline constexpr const char* vdso_clock_gettime = "__kernel_clock_gettime";
inline constexpr uint16_t elf_machine = EM_AARCH64;
inline constexpr uint32_t audit_architecture = AUDIT_ARCH_AARCH64;
inline constexpr uint32_t signal_return_code[] = {0xd2801168, 0xd4000001};

IOGAUGE_INLINE uint64_t cycle_counter() {
    uint64_t value = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
}

IOGAUGE_INLINE void add_unshared(uint64_t& counter, uint64_t amount) {
    __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
}

IOGAUGE_INLINE uint64_t fetch_add_unshared(uint64_t& counter, uint64_t amount) {
    return __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
}

IOGAUGE_INLINE long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = a;
    register long x1 asm("x1") = b;
    register long x2 asm("x2") = c;
    register long x3 asm("x3") = d;
    register long x4 asm("x4") = e;
    register long x5 asm("x5") = f;
    asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

// `hint 34` is `bti c`, without which branch protection stops a call that comes through a pointer.
#define IOGAUGE_FRAMELESS_WRAPPER(name, chooser)                                                                       \
    asm(".pushsection .text\n.balign 4\n.globl " name "\n.type " name ", %function\n" name                             \
        ":\n.cfi_startproc\nhint 34\n"                                                                                 \
        "stp x29, x30, [sp, -48]!\n.cfi_def_cfa_offset 48\n.cfi_offset x29, -48\n.cfi_offset x30, -40\n"               \
        "stp x0, x1, [sp, 16]\nstr x2, [sp, 32]\nmov x3, x30\nbl " chooser "\nmov x16, x0\n"                           \
        "ldp x0, x1, [sp, 16]\nldr x2, [sp, 32]\nldp x29, x30, [sp], 48\n.cfi_def_cfa_offset 0\n"                      \
        ".cfi_restore x29\n.cfi_restore x30\nbr x16\n.cfi_endproc\n.size " name ", .-" name "\n.popsection")

#define IOGAUGE_CALL_ON_STACK_CODE                                                                                     \
    "hint 34\nstp x29, x30, [sp, -16]!\nmov x29, sp\n.cfi_def_cfa x29, 16\n.cfi_offset x29, -16\n.cfi_offset x30, "    \
    "-8\n"                                                                                                             \
    "mov sp, x2\nblr x1\nmov sp, x29\nldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\nret\n"

// That code needs the entry's address in a register.
inline constexpr bool lazy_entries_can_be_called = false;

#define IOGAUGE_NUMBERED_STUB_CODE "hint 34\nmov w17, #.Lstub_number\nb 1f\n"
#define IOGAUGE_AFTER_STUBS_CODE(function)                                                                             \
    "stp x29, x30, [sp, -96]!\n.cfi_def_cfa_offset 96\n.cfi_offset x29, -96\n.cfi_offset x30, -88\nmov x29, sp\n"      \
    "stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\nldp x0, x1, [sp, 96]\n"   \
    "stp x0, x1, [sp, 80]\nmov w0, w17\nadd x1, sp, 16\nmov x2, x30\nbl " function "\nldp x29, x30, [sp], 96\n"        \
    ".cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\nret\n"

#define IOGAUGE_PROCESSOR_NAME "aarch64"

#else
#error "iogauge supports x86-64 and AArch64"
#endif

// Defines `count` stubs from `name` on. Each returns `function(its number, its first ten arguments, its caller)`. The
// arguments must be integers or pointers.
inline constexpr size_t numbered_stub_size = 16;
#define IOGAUGE_AS_TEXT(number) #number
#define IOGAUGE_NUMBERED_STUBS(name, count, function)                                                                  \
    asm(".pushsection .text\n.balign 16\n.globl " name "\n.hidden " name "\n" name ":\n.cfi_startproc\n"               \
        ".set .Lstub_number, 0\n.rept " IOGAUGE_AS_TEXT(                                                               \
            count) "\n" IOGAUGE_NUMBERED_STUB_CODE                                                                     \
                   ".balign 16\n.set .Lstub_number, .Lstub_number + 1\n.endr\n1:\n" IOGAUGE_AFTER_STUBS_CODE(          \
                       function) ".cfi_endproc\n.popsection")

} // namespace iogauge::arch
