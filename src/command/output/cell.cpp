#include "command/output/cell.hpp"

#include "core/base/clock.hpp"

#include <fmt/format.h>

namespace iogauge::report {

uint64_t Cell::amount() const {
    if (const auto* time = std::get_if<Seconds>(&value))
        return time->ns;
    const auto* count = std::get_if<uint64_t>(&value);
    return count ? *count : 0;
}

std::optional<long double> Cell::number() const {
    if (!is_known() || std::holds_alternative<std::string>(value))
        return std::nullopt;
    if (const auto* real = std::get_if<double>(&value))
        return *real;
    if (const auto* integer = std::get_if<int64_t>(&value))
        return *integer;
    return static_cast<long double>(amount()) / (std::holds_alternative<Seconds>(value) ? ns_per_second : 1);
}

Cell& Cell::operator+=(const Cell& term) {
    if (certainty >= Certainty::not_measured || term.certainty == Certainty::not_applicable)
        return *this;
    if (!is_known() && !term.is_known())
        return *this;
    const uint64_t sum = amount() + term.amount();
    const bool is_time = std::holds_alternative<Seconds>(value) || std::holds_alternative<Seconds>(term.value);
    value = is_time ? Value(Seconds{sum}) : Value(sum);
    if (!is_known() || !term.is_known())
        reason = "some of its parts are unknown";
    else if (term.certainty > certainty)
        reason = term.reason;
    certainty = std::min(std::max(certainty, term.certainty), Certainty::lower_bound);
    return *this;
}

Cell not_measured() {
    Cell cell;
    cell.certainty = Certainty::not_measured;
    return cell;
}

Cell known_if(bool is_known, Cell cell) {
    return is_known ? std::move(cell) : Cell();
}

Cell applicable_if(bool is_applicable, Cell cell) {
    if (!is_applicable)
        cell.certainty = Certainty::not_applicable;
    return cell;
}

Cell estimated(Cell cell) {
    cell.certainty = std::max(cell.certainty, Certainty::estimate);
    return cell;
}

Cell at_least(Cell cell, const char* reason) {
    if (reason && cell.is_known()) {
        cell.certainty = Certainty::lower_bound;
        cell.reason = reason;
    }
    return cell;
}

Cell seconds(std::optional<uint64_t> ns) {
    return ns ? Seconds{*ns} : Cell();
}

std::string plain_text(const Cell& cell) {
    const auto format = []<class Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>)
            return "";
        else if constexpr (std::is_same_v<Value, Seconds>)
            return fmt::format("{}.{:09}", value.ns / ns_per_second, value.ns % ns_per_second);
        else
            return fmt::format("{}", value);
    };
    return cell.is_known() ? std::visit(format, cell.value) : "";
}

} // namespace iogauge::report
