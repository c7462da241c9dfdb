#include "trap/patch/site.hpp"

#include <Zydis/Zydis.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <set>

namespace iogauge::trap {
namespace {

struct Instruction {
    ZydisMnemonic mnemonic;
    uint64_t size;
    ZydisInstructionCategory category;
    uint32_t flags_read;
    uint32_t flags_written;
    std::optional<uint64_t> target; // of a direct branch

    [[nodiscard]] bool is_filler() const { return mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3; }
    [[nodiscard]] bool ends_flow() const {
        return category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR || mnemonic == ZYDIS_MNEMONIC_UD2;
    }
};

class Code {
public:
    Code(std::span<const uint8_t> bytes, uint64_t start) : bytes_(bytes), start_(start) {
        ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    }

    [[nodiscard]] uint64_t start() const { return start_; }
    [[nodiscard]] uint64_t end() const { return start_ + bytes_.size(); }
    [[nodiscard]] const uint8_t* bytes_at(uint64_t address) const { return &bytes_[address - start_]; }

    [[nodiscard]] std::optional<Instruction> decode(uint64_t address) const {
        ZydisDecodedInstruction found;
        if (address < start_ || address >= end() ||
            !ZYAN_SUCCESS(
                ZydisDecoderDecodeInstruction(&decoder_, nullptr, bytes_at(address), end() - address, &found)))
            return std::nullopt;
        const ZydisAccessedFlags flags = found.cpu_flags ? *found.cpu_flags : ZydisAccessedFlags{};
        const auto& operand = found.raw.imm[0];
        return Instruction{found.mnemonic,
                           found.length,
                           found.meta.category,
                           flags.tested,
                           flags.modified | flags.set_0 | flags.set_1 | flags.undefined,
                           operand.is_relative ? std::optional(address + found.length + operand.value.s)
                                               : std::nullopt};
    }

private:
    std::span<const uint8_t> bytes_;
    uint64_t start_;
    ZydisDecoder decoder_{};
};

// Instructions have no fixed length, and a stripped program does not say where they begin. But one of any 15 bytes in
// a row begins one, and readings from all 15 soon agree. From there on, the boundaries are certain.
std::optional<uint64_t> first_certain_boundary(const Code& code, uint64_t from) {
    std::set<uint64_t> readings;
    for (uint64_t offset = 0; offset < ZYDIS_MAX_INSTRUCTION_LENGTH; ++offset)
        readings.insert(from + offset);
    while (readings.size() > 1) {
        const uint64_t address = readings.extract(readings.begin()).value();
        if (const auto instruction = code.decode(address))
            readings.insert(address + instruction->size);
    }
    return readings.empty() ? std::nullopt : std::optional(*readings.begin());
}

struct Listing {
    std::map<uint64_t, Instruction> instructions;
    std::set<uint64_t> targets;
};

Listing list_instructions(const Code& code) {
    Listing listing;
    for (auto address = first_certain_boundary(code, code.start()); address && *address < code.end();) {
        const auto instruction = code.decode(*address);
        if (!instruction) { // This is data, or the end of the code.
            address = first_certain_boundary(code, *address + 1);
            continue;
        }
        listing.instructions.emplace(*address, *instruction);
        if (instruction->target)
            listing.targets.insert(*instruction->target);
        *address += instruction->size;
    }
    return listing;
}

// The kernel keeps the arithmetic flags across a system call, and the stub does not.
bool are_flags_unused_from(const Code& code, uint64_t address) {
    uint32_t live =
        ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
    constexpr int most_steps = 64;
    for (int step = 0; step < most_steps && live != 0; ++step) {
        const auto next = code.decode(address);
        if (!next || (next->flags_read & live) != 0 || next->category == ZYDIS_CATEGORY_COND_BR)
            return false;
        // No calling convention passes flags into or out of a function. Code that is this far off is another function.
        if (next->category == ZYDIS_CATEGORY_RET || next->category == ZYDIS_CATEGORY_CALL ||
            (next->target && (*next->target < code.start() || *next->target >= code.end())))
            return true;
        if (next->ends_flow() && !next->target)
            return false;
        // A shift by zero and a string instruction with no repeats write nothing, and `syscall` restores the flags.
        constexpr ZydisInstructionCategory unsure[] = {ZYDIS_CATEGORY_SHIFT, ZYDIS_CATEGORY_ROTATE,
                                                       ZYDIS_CATEGORY_STRINGOP, ZYDIS_CATEGORY_SYSCALL};
        if (std::ranges::count(unsure, next->category) == 0)
            live &= ~next->flags_written;
        address = next->target.value_or(address + next->size);
    }
    return live == 0;
}

bool loads_number(const Code& code, const Listing& listing, uint64_t address, long number) {
    const std::array<uint8_t, jump_size> move{0xb8, static_cast<uint8_t>(number), 0, 0, 0};
    // A branch straight to the `syscall` would never reach the stub.
    return listing.instructions.contains(address) && std::memcmp(code.bytes_at(address), move.data(), jump_size) == 0 &&
           !listing.targets.contains(address + jump_size);
}

// Padding follows an instruction that control cannot fall through, fills up to an aligned address, and is the target of
// no branch. A one-byte `nop` may be a statement of unoptimised code, which a jump table can lead to.
bool is_dead_padding(const Listing& listing, uint64_t address) {
    const auto first = listing.instructions.find(address);
    constexpr uint64_t alignment = 16;
    if (first == listing.instructions.end() || address % alignment == 0 ||
        (first->second.mnemonic == ZYDIS_MNEMONIC_NOP && first->second.size == 1))
        return false;
    uint64_t end = address;
    for (auto next = first; next != listing.instructions.end() && next->first == end && next->second.is_filler();
         ++next) {
        end += next->second.size;
        if (end % alignment == 0 && (end - address >= jump_size || next->second.mnemonic == ZYDIS_MNEMONIC_NOP))
            break;
    }
    const auto target = listing.targets.lower_bound(address);
    return end - address >= jump_size && end % (alignment / 2) == 0 &&
           (target == listing.targets.end() || *target >= end);
}

std::optional<uint64_t> find_padding(const Listing& listing, uint64_t site, std::span<const uint64_t> taken) {
    for (const auto& [address, instruction] : listing.instructions) {
        const uint64_t padding = address + instruction.size;
        const auto distance = static_cast<int64_t>(padding - (site + system_call_size));
        if (instruction.ends_flow() && distance >= INT8_MIN && distance <= INT8_MAX &&
            padding / page_size == site / page_size && (padding + jump_size - 1) / page_size == site / page_size &&
            std::ranges::count(taken, padding) == 0 && is_dead_padding(listing, padding))
            return padding;
    }
    return std::nullopt;
}

} // namespace

std::optional<Site> plan_patch(std::span<const uint8_t> bytes, uint64_t start, uint64_t address, long number,
                               std::span<const uint64_t> taken) {
    const Code code(bytes, start);
    const Listing listing = list_instructions(code);
    const auto call = listing.instructions.find(address);
    // All changes lie in one page, so that they also vanish together if the kernel reads it from the file again.
    if (call == listing.instructions.end() || call->second.mnemonic != ZYDIS_MNEMONIC_SYSCALL ||
        call->second.size != system_call_size || address % page_size == page_size - 1 ||
        !are_flags_unused_from(code, address + system_call_size))
        return std::nullopt;
    const bool has_move = address % page_size >= jump_size && loads_number(code, listing, address - jump_size, number);
    const auto jump = has_move ? address - jump_size : find_padding(listing, address, taken);
    if (!jump)
        return std::nullopt;
    Site site{address, *jump};
    std::memcpy(site.replaced.data(), code.bytes_at(*jump), jump_size);
    return site;
}

} // namespace iogauge::trap
