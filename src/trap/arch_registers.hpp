// A traced thread's registers, which depend on the processor.
#pragma once

#include <cerrno>
#include <cstdint>
#include <elf.h>
#include <optional>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <vector>

namespace iogauge::arch {

class Registers {
public:
    // Returns nothing if the thread is gone or runs 32-bit code.
    static std::optional<Registers> of(int tid) {
        Registers registers;
        iovec buffer{&registers.all_, sizeof registers.all_};
        const bool known = ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0 && buffer.iov_len == sizeof all_;
        return known ? std::optional(registers) : std::nullopt;
    }

    bool give_to(int tid) {
        iovec buffer{&all_, sizeof all_};
        return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &buffer) == 0;
    }

    user_regs_struct& all() { return all_; }

#if defined(__x86_64__)
    [[nodiscard]] uint64_t program_counter() const {
        return all_.rip;
    }
    [[nodiscard]] std::vector<uint64_t> in_dwarf_order() const {
        return {all_.rax, all_.rdx, all_.rcx, all_.rbx, all_.rsi, all_.rdi, all_.rbp, all_.rsp, all_.r8,
                all_.r9,  all_.r10, all_.r11, all_.r12, all_.r13, all_.r14, all_.r15, all_.rip};
    }
    // The system call that is about to fail with EINTR, or -1.
    [[nodiscard]] long interrupted_call() const {
        return static_cast<long>(all_.rax) == -EINTR ? static_cast<long>(all_.orig_rax) : -1;
    }
    void set_result(long result) {
        all_.rax = result;
    }
#else
    [[nodiscard]] uint64_t program_counter() const {
        return all_.pc;
    }
    [[nodiscard]] std::vector<uint64_t> in_dwarf_order() const {
        std::vector<uint64_t> registers(std::begin(all_.regs), std::end(all_.regs));
        registers.push_back(all_.sp);
        return registers;
    }
    // On this processor, the kernel decides whether to restart a call before the tracer sees the stop.
    [[nodiscard]] static long interrupted_call() {
        return -1;
    }
    void set_result(long result) {
        all_.regs[0] = result;
    }
#endif

private:
    user_regs_struct all_{};
};

} // namespace iogauge::arch
