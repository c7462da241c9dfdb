// Reads words and amounts as people type them: in any letter case, with units, and with spaces around them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace iogauge {

std::string_view trimmed(std::string_view text);

// Letter case makes no difference, and neither does a hyphen in place of an underscore.
bool is_same_word(std::string_view one, std::string_view other);

// Reads words such as yes, on and true, and their opposites. Any number but 0 is true.
std::optional<bool> parse_switch(std::string_view text);

enum class Dimension : uint8_t { count, bytes, nanoseconds };

// A decimal number, which is `digits` times ten to the power of `exponent`, and the text that follows it.
struct Amount {
    uint64_t digits = 0;
    int exponent = 0;
    std::string_view unit;

    // Returns the number times `factor`, rounded to a whole number. It stops at UINT64_MAX.
    [[nodiscard]] uint64_t times(uint64_t factor) const;
};

// Reads a number from 0 up, as in 12, 1.5G, 2e6 or 2,000,000.
std::optional<Amount> parse_amount(std::string_view text);

// Returns how many of the dimension's own units make one `unit`. K, M, G and T are powers of 1,024 for bytes, however
// they are spelt, and of 1,000 for counts.
std::optional<uint64_t> size_of_unit(Dimension dimension, std::string_view unit);

// Lists the usual spellings, for messages.
std::string_view units_of(Dimension dimension);

} // namespace iogauge
