// The code that a patched site jumps to. It makes the system call, and writes it into the thread's buffer.
#pragma once

#include "trap/patch/shared_layout.hpp"
#include "trap/patch/site.hpp"

#include <sys/user.h>

namespace iogauge::trap {

// A stub describes itself, so that the patches of a forked child can be read from its own memory.
struct Stub {
    static constexpr uint64_t size = 512;

    uint64_t mark;
    uint64_t address;
    uint64_t shared_calls; // the address of the program's SharedCalls
    Site site;
    std::array<uint8_t, size - 3 * sizeof(uint64_t) - sizeof(Site)> code;

    static Stub make(uint64_t address, uint64_t shared_calls, const Site& site);

    [[nodiscard]] bool holds(uint64_t instruction) const { return instruction - address < size; }
    // The instructions that lead here from `site.jump`, and to that from the `syscall`.
    [[nodiscard]] std::array<uint8_t, jump_size> jump() const;
    [[nodiscard]] std::array<uint8_t, system_call_size> short_jump() const;

    // Changes the registers of a thread that is in this stub, or on its way there, to those that it would have at the
    // site. Returns true if it has made the buffer's current call without finishing its entry. The result is then in
    // rax.
    bool leave(user_regs_struct& registers, const CallBuffer* buffer) const;
};
static_assert(sizeof(Stub) == Stub::size);

} // namespace iogauge::trap
