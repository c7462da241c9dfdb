#include "core/base/typed_text.hpp"

#include "core/base/text.hpp"

namespace iogauge {
namespace {

char folded(char letter) {
    return letter == '-' ? '_' : letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

// `words` are separated by spaces.
bool is_one_of(std::string_view word, std::string_view words) {
    while (!words.empty()) {
        const size_t length = std::min(words.find(' '), words.size());
        if (is_same_word(word, {words.data(), length}))
            return true;
        words.remove_prefix(std::min(length + 1, words.size()));
    }
    return false;
}

size_t leading_digits(std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
}

// Moves the digits at the front of `text` into `amount`, and returns how many there were. Digits that do not fit are
// too small a part to matter, and are dropped.
size_t take_digits(std::string_view& text, Amount& amount) {
    const size_t count = leading_digits(text);
    for (const char digit : std::string_view(text.data(), count)) {
        if (amount.digits < UINT64_MAX / 10)
            amount.digits = 10 * amount.digits + static_cast<uint64_t>(digit - '0');
        else
            ++amount.exponent;
    }
    text.remove_prefix(count);
    return count;
}

int take_exponent(std::string_view& text) {
    std::string_view rest = text;
    if (!consume(rest, "e") && !consume(rest, "E"))
        return 0;
    const bool is_negative = !consume(rest, "+") && consume(rest, "-");
    const size_t length = leading_digits(rest);
    if (length == 0 || length > 2)
        return 0;
    const auto size = static_cast<int>(parse_count({rest.data(), length}).value_or(0));
    rest.remove_prefix(length);
    text = rest;
    return is_negative ? -size : size;
}

} // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    return {text.data(), text.find_last_not_of(spaces) + 1};
}

bool is_same_word(std::string_view one, std::string_view other) {
    return std::ranges::equal(one, other, {}, folded, folded);
}

std::optional<bool> parse_switch(std::string_view text) {
    text = trimmed(text);
    if (const auto number = parse_count(text))
        return *number != 0;
    if (is_one_of(text, "on yes y true t enable enabled"))
        return true;
    if (is_one_of(text, "off no n false f disable disabled none"))
        return false;
    return std::nullopt;
}

uint64_t Amount::times(uint64_t factor) const {
    double power = 1;
    for (int step = 0; step < std::max(exponent, -exponent); ++step)
        power *= 10;
    const double product = static_cast<double>(digits) * static_cast<double>(factor);
    const double rounded = (exponent < 0 ? product / power : product * power) + 0.5;
    return rounded < 0x1p64 ? static_cast<uint64_t>(rounded) : UINT64_MAX;
}

std::optional<Amount> parse_amount(std::string_view text) {
    text = trimmed(text);
    consume(text, "+");
    Amount amount;
    size_t digits = take_digits(text, amount);
    // A separator must be followed by three digits, so that a decimal comma as in 1,5G is refused and not misread.
    while (amount.digits != 0 && (consume(text, ",") || consume(text, "_")))
        if (take_digits(text, amount) != 3)
            return std::nullopt;
    if (consume(text, ".")) {
        const size_t decimals = take_digits(text, amount);
        amount.exponent -= static_cast<int>(decimals);
        digits += decimals;
    }
    amount.exponent += take_exponent(text);
    amount.unit = trimmed(text);
    return digits != 0 ? std::optional(amount) : std::nullopt;
}

std::optional<uint64_t> size_of_unit(Dimension dimension, std::string_view unit) {
    constexpr uint64_t second = 1'000'000'000;
    // The names are arrays because each pointer would cost a relocation at the start of every program.
    static constexpr struct {
        Dimension dimension;
        char names[28];
        uint64_t size;
    } units[] = {
        {Dimension::count, "k", 1'000},
        {Dimension::count, "m", 1'000'000},
        {Dimension::count, "g", 1'000'000'000},
        {Dimension::count, "t", 1'000'000'000'000},
        {Dimension::bytes, "b byte bytes", 1},
        {Dimension::bytes, "k kb ki kib", uint64_t{1} << 10},
        {Dimension::bytes, "m mb mi mib", uint64_t{1} << 20},
        {Dimension::bytes, "g gb gi gib", uint64_t{1} << 30},
        {Dimension::bytes, "t tb ti tib", uint64_t{1} << 40},
        {Dimension::nanoseconds, "ns", 1},
        {Dimension::nanoseconds, "us µs", 1'000},
        {Dimension::nanoseconds, "ms", 1'000'000},
        {Dimension::nanoseconds, "s sec secs second seconds", second},
        {Dimension::nanoseconds, "m min mins minute minutes", 60 * second},
        {Dimension::nanoseconds, "h hr hour hours", 3600 * second},
        {Dimension::nanoseconds, "d day days", 86'400 * second},
        {Dimension::nanoseconds, "w week weeks", 604'800 * second},
    };
    for (const auto& known : units)
        if (known.dimension == dimension && is_one_of(unit, known.names))
            return known.size;
    return std::nullopt;
}

std::string_view units_of(Dimension dimension) {
    return dimension == Dimension::count   ? "K M G T"
           : dimension == Dimension::bytes ? "B K M G T KiB MiB GiB TiB"
                                           : "ns us ms s min h d w";
}

} // namespace iogauge
