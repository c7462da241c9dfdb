// Decides whether and how a `syscall` instruction can be replaced by a jump. Each change replaces one whole
// instruction, so no branch and no sleeping thread can land inside it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace iogauge::trap {

inline constexpr uint64_t page_size = 4096;
inline constexpr uint64_t system_call_size = 2;
inline constexpr uint64_t jump_size = 5;

struct Site {
    uint64_t address = 0; // of the `syscall`
    // Where the jump to the stub goes. That is either the `mov $number, %eax` just before the `syscall`, or unused
    // padding nearby, to which a short jump in place of the `syscall` then leads.
    uint64_t jump = 0;
    std::array<uint8_t, jump_size> replaced{};

    [[nodiscard]] bool uses_padding() const { return jump + jump_size != address; }
};

// `code` is the program's original code around `address`, and begins at `start`. `taken` are the places of earlier
// jumps.
std::optional<Site> plan_patch(std::span<const uint8_t> code, uint64_t start, uint64_t address, long number,
                               std::span<const uint64_t> taken);

} // namespace iogauge::trap
