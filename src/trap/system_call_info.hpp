// Asks ptrace about the system call at which a tracee has stopped. The request and its answer are declared here,
// because the headers of glibc 2.28 lack them and the program may well run on a newer kernel than it was built for.
#pragma once

#include <cerrno>
#include <cstdint>
#include <sys/syscall.h>
#include <unistd.h>

namespace iogauge::trap {

// This is what ptrace answers to a request that the kernel does not know.
constexpr int old_kernel_error = EIO;
constexpr const char* old_kernel_reason =
    "this kernel is too old, since its ptrace lacks PTRACE_GET_SYSCALL_INFO, which came with Linux 5.3";

// It has the layout of the kernel's `struct ptrace_syscall_info`, as far as the tracer reads it.
struct SystemCallInfo {
    uint8_t op;
    uint32_t arch;
    uint64_t instruction_pointer;
    uint64_t stack_pointer;
    union {
        struct {
            uint64_t nr;
            uint64_t args[6];
        } entry;
        struct {
            int64_t rval;
            uint8_t is_error;
        } exit;
    };

    [[nodiscard]] bool is_exit() const { return op == 2; }

    // Sets errno if it fails.
    bool read(int tid) {
        constexpr long get_syscall_info = 0x420e;
        return syscall(SYS_ptrace, get_syscall_info, static_cast<long>(tid), sizeof *this, this) > 0;
    }
};

} // namespace iogauge::trap
