// One value of a table, together with how far it can be trusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

namespace iogauge::report {

struct Seconds {
    uint64_t ns;
};

// The order matters: a sum is as certain as the least certain of its terms.
enum class Certainty : uint8_t {
    exact,
    estimate,
    lower_bound,
    unknown,
    not_measured,  // The input holds no value of this kind, as with times at level `count`.
    not_applicable // The row cannot have such a value, as with the duration of an event.
};

struct Cell {
    using Value = std::variant<std::monostate, int64_t, uint64_t, double, Seconds, std::string>;

    Value value;
    Certainty certainty = Certainty::unknown;
    const char* reason = ""; // Says why a lower bound may be too low.

    Cell() = default;
    template <std::convertible_to<Value> Known>
    Cell(Known known) : value(std::move(known)), certainty(Certainty::exact) {}
    template <class Known>
    Cell(const std::optional<Known>& known) : Cell(known ? Cell(*known) : Cell()) {}

    [[nodiscard]] bool is_known() const { return certainty < Certainty::unknown; }
    // Returns a count or a number of nanoseconds, and 0 for any other value.
    [[nodiscard]] uint64_t amount() const;
    // Returns any known number, with times in seconds. A long double holds every 64-bit count exactly.
    [[nodiscard]] std::optional<long double> number() const;
    [[nodiscard]] const std::string& text() const { return std::get<std::string>(value); }

    // A sum that lacks some of its terms becomes a lower bound.
    Cell& operator+=(const Cell& term);
};

Cell not_measured();
Cell known_if(bool is_known, Cell cell);
Cell applicable_if(bool is_applicable, Cell cell);
Cell estimated(Cell cell);
// Makes a lower bound of a known value, unless `reason` is null.
Cell at_least(Cell cell, const char* reason);
Cell seconds(std::optional<uint64_t> ns);

// Returns every digit of a number, and an empty text for a value that is not known.
std::string plain_text(const Cell& cell);

} // namespace iogauge::report
