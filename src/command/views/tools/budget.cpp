#include "command/views/tools/budget.hpp"

#include "core/base/typed_text.hpp"

#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::report {
namespace {

using Scale = Metric::Scale;

constexpr const char* signs = "<>=!";

std::string name_in(const std::string& condition) {
    const size_t sign = condition.find_first_of(signs);
    if (sign == std::string::npos)
        throw std::invalid_argument("expected a name, a comparison and a limit, in quotes, as in 'POSIX_OPENS>1000'");
    return std::string(trimmed(condition.substr(0, sign)));
}

long double limit_in(std::string_view text, Scale scale) {
    const auto amount = parse_amount(text);
    if (!amount)
        throw std::invalid_argument(fmt::format("the limit '{}' is no number from 0 up", text));
    const Dimension dimension = scale == Scale::count   ? Dimension::count
                                : scale == Scale::bytes ? Dimension::bytes
                                                        : Dimension::nanoseconds;
    const uint64_t own_unit = scale == Scale::seconds ? ns_per_second : 1;
    const auto unit = amount->unit.empty() ? own_unit : size_of_unit(dimension, amount->unit);
    if (!unit)
        throw std::invalid_argument(fmt::format("the unit '{}' is none of: {}", amount->unit, units_of(dimension)));
    // Dividing last keeps a limit such as 1.1K exact.
    return amount->digits * std::pow(10.0L, std::max(amount->exponent, 0)) * *unit /
           (std::pow(10.0L, std::max(-amount->exponent, 0)) * own_unit);
}

// Times are rounded to whole nanoseconds, so that 0.1 and 100ms are equal to each other and to what a report prints.
long double in_steps(long double value, Scale scale) {
    return scale == Scale::seconds ? std::round(value * ns_per_second) : value;
}

} // namespace

Budget::Budget(const std::string& condition) : condition_(condition), metric_(name_in(condition)) {
    const size_t sign = condition.find_first_of(signs);
    const size_t rest = std::min(condition.find_first_not_of(signs, sign), condition.size());
    comparison_ = condition.substr(sign, rest - sign);
    constexpr std::string_view comparisons[] = {">", ">=", "<", "<=", "==", "!="};
    if (std::ranges::count(comparisons, comparison_) == 0)
        throw std::invalid_argument(fmt::format("'{}' is none of: {}", comparison_, fmt::join(comparisons, " ")));
    limit_ = limit_in(trimmed(condition.substr(rest)), metric_.scale());
}

Budget::Verdict Budget::judge(const analysis::Job& job, const ViewOptions& files) const {
    const auto [value, gap] = metric_.read(job, files);
    if (!value)
        return {Standing::undecided, fmt::format("cannot judge '{}': {}", condition_, gap)};
    const long double excess = in_steps(*value, metric_.scale()) - in_steps(limit_, metric_.scale());
    const char relation = excess > 0 ? '>' : excess < 0 ? '<' : '=';
    const bool holds = comparison_ == "!=" ? relation != '=' : comparison_.find(relation) != std::string::npos;
    const std::string shown =
        *value == std::floor(*value) ? fmt::format("{:.0f}", *value) : fmt::to_string(static_cast<double>(*value));
    // A lower bound that already exceeds the limit settles the question, since the true value is no smaller.
    if (holds && (gap.empty() || comparison_.starts_with('>')))
        return {Standing::broken, fmt::format("budget broken: '{}', since {} is {}{}", condition_, metric_.name(),
                                              gap.empty() ? "" : "at least ", shown)};
    if (gap.empty())
        return {Standing::kept, ""};
    return {Standing::undecided, fmt::format("cannot judge '{}': {} was seen, but {}", condition_, shown, gap)};
}

} // namespace iogauge::report
