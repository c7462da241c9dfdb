#include "core/model/variables.hpp"

#include "core/base/typed_text.hpp"

namespace iogauge {
namespace {

std::optional<uint64_t> parse_number(std::string_view typed, Dimension dimension, uint64_t without_unit) {
    const auto amount = parse_amount(typed);
    if (!amount)
        return std::nullopt;
    const auto unit = amount->unit.empty() ? without_unit : size_of_unit(dimension, amount->unit);
    if (!unit)
        return std::nullopt;
    const uint64_t value = amount->times(*unit);
    // Sizes and times are rounded, but 1.5 files is a mistake.
    constexpr uint64_t parts = 1024;
    if (dimension == Dimension::count && value <= UINT32_MAX && amount->times(*unit * parts) != value * parts)
        return std::nullopt;
    return value;
}

// Writes the value in the largest of the units that divides it. Each is `step` times the one before.
void write_in_units(TextBuilder& out, uint64_t value, uint64_t step, std::span<const char[4], 4> units) {
    size_t unit = 0;
    for (; unit + 1 < units.size() && value != 0 && value % step == 0; ++unit)
        value /= step;
    out << value << units[unit];
}

} // namespace

std::span<const std::string_view> ValueRule::choices() const {
    if (type == level)
        return level_names;
    if (type == staging)
        return staging_names;
    return {};
}

std::optional<uint64_t> ValueRule::parse(std::string_view typed) const {
    for (size_t index = 0; index < choices().size(); ++index)
        if (is_same_word(trimmed(typed), choices()[index]))
            return index;
    if (type == on_off)
        return parse_switch(typed);
    if (type == id)
        return parse_count(trimmed(typed));
    if (type == size)
        return parse_number(typed, Dimension::bytes, 1 << 20);
    if (type == duration)
        return parse_number(typed, Dimension::nanoseconds, 1'000'000'000);
    if (type != count && type != depth)
        return std::nullopt;
    if (const auto number = parse_number(typed, Dimension::count, 1); number || type == count)
        return number;
    if (const auto is_on = parse_switch(typed))
        return *is_on ? default_stack_depth : 0;
    return std::nullopt;
}

void ValueRule::write(TextBuilder& out, uint64_t value) const {
    static constexpr char size_units[][4] = {"B", "K", "M", "G"};
    static constexpr char time_units[][4] = {"ns", "us", "ms", "s"};
    if (value < choices().size())
        out << choices()[value];
    else if (type == on_off)
        out << (value != 0 ? "on" : "off");
    else if (type == size)
        write_in_units(out, value, 1024, size_units);
    else if (type == duration)
        write_in_units(out, value, 1000, time_units);
    else
        out << value;
}

} // namespace iogauge
