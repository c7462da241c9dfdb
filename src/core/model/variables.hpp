// The IOGAUGE_* variables, and how their values are read. The library and the command's options both use this table.
#pragma once

#include "core/base/text.hpp"
#include "core/model/level.hpp"

namespace iogauge {

enum class Staging : uint8_t { automatic, always, never };
inline constexpr std::array<std::string_view, 3> staging_names{"auto", "always", "never"};

inline constexpr uint32_t default_stack_depth = 32;
inline constexpr uint32_t deepest_stack = 256;

// Which texts a variable or an option takes, and the number that each stands for.
struct ValueRule {
    enum Type : uint8_t {
        text,    // It stands for no number.
        on_off,  // 1 or 0
        level,   // a Level
        staging, // a Staging
        id,      // digits only
        count,
        depth,    // a count, or a word for on or off, which stands for the default depth or for 0
        size,     // bytes; a number without a unit is of MiB
        duration, // nanoseconds; a number without a unit is of seconds
    };

    Type type = text;
    uint64_t by_default = 0;
    uint64_t least = 0;
    uint64_t most = UINT32_MAX;

    // Returns nothing if the text cannot be read. The number may lie outside the range.
    [[nodiscard]] std::optional<uint64_t> parse(std::string_view typed) const;
    [[nodiscard]] bool allows(uint64_t value) const { return least <= value && value <= most; }
    // Writes a text that `parse` reads as `value`.
    void write(TextBuilder& out, uint64_t value) const;
    // Empty unless the value is one of a few words.
    [[nodiscard]] std::span<const std::string_view> choices() const;
};

struct Variable {
    char name[24]; // an array, because a pointer would cost a relocation at the start of every program
    ValueRule rule = {};
};

namespace variables {

// The library reads these, and so does the command if it has such an option.
inline constexpr Variable output{"IOGAUGE_OUTPUT"};
inline constexpr Variable level{"IOGAUGE_LEVEL", {ValueRule::level, static_cast<uint64_t>(Level::time)}};
inline constexpr Variable stacks{"IOGAUGE_STACKS", {ValueRule::depth, 0, 0, deepest_stack}};
inline constexpr Variable max_files{"IOGAUGE_MAX_FILES", {ValueRule::count, 2'000'000}};
// The default of 0 stands for a share of the node's memory.
inline constexpr Variable max_memory{"IOGAUGE_MAX_MEMORY", {ValueRule::size, 0, 1, uint64_t{1} << 60}};
// A recording holds 8 GiB, and the counters need room too.
inline constexpr Variable trace_limit{"IOGAUGE_TRACE_LIMIT", {ValueRule::size, 1 << 30, 1, uint64_t{7000} << 20}};
inline constexpr Variable max_processes{"IOGAUGE_MAX_PROCESSES", {ValueRule::count, 20'000}};
inline constexpr Variable exclude{"IOGAUGE_EXCLUDE"};
inline constexpr Variable local_directory{"IOGAUGE_LOCAL_DIR"};
inline constexpr Variable spill{"IOGAUGE_SPILL"};
inline constexpr Variable stdio_hooks{"IOGAUGE_STDIO_HOOKS", {ValueRule::on_off, 1}};
inline constexpr Variable python_lines{"IOGAUGE_PYTHON_LINES", {ValueRule::on_off, 1}};
inline constexpr Variable rebind{"IOGAUGE_REBIND", {ValueRule::on_off, 1}};
inline constexpr Variable sde{"IOGAUGE_SDE", {ValueRule::on_off}};

// Only the command reads these.
inline constexpr Variable quiet{"IOGAUGE_QUIET", {ValueRule::on_off}};
inline constexpr Variable no_pack{"IOGAUGE_NO_PACK", {ValueRule::on_off}};
inline constexpr Variable trap{"IOGAUGE_TRAP", {ValueRule::on_off}};
inline constexpr Variable patch{"IOGAUGE_PATCH", {ValueRule::on_off, 1}};
inline constexpr Variable faults{"IOGAUGE_FAULTS", {ValueRule::on_off}};
inline constexpr Variable stage{"IOGAUGE_STAGE", {ValueRule::staging}};
inline constexpr Variable stage_interval{"IOGAUGE_STAGE_INTERVAL",
                                         {ValueRule::duration, 10'000'000'000, 10'000'000, 1'000'000'000'000'000}};

} // namespace variables

} // namespace iogauge
