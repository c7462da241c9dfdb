#include "command/views/tools/budget.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::report {
namespace {

using Scale = Metric::Scale;

constexpr const char* signs = "<>=!";

std::string trimmed(const std::string& text) {
    const size_t first = text.find_first_not_of(' ');
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::string name_in(const std::string& condition) {
    const size_t sign = condition.find_first_of(signs);
    if (sign == std::string::npos)
        throw std::invalid_argument("expected a name, a comparison and a limit, in quotes, as in 'POSIX_OPENS>1000'");
    return trimmed(condition.substr(0, sign));
}

std::map<std::string, long double> units_of(Scale scale) {
    if (scale == Scale::seconds || scale == Scale::nanoseconds) {
        const long double second = scale == Scale::seconds ? 1 : ns_per_second;
        return {{"", 1}, {"s", second}, {"ms", second / 1e3L}, {"us", second / 1e6L}, {"ns", second / 1e9L}};
    }
    std::map<std::string, long double> units{{"", 1}};
    long double factor = 1;
    for (const std::string prefix : {"K", "M", "G", "T"}) {
        factor *= scale == Scale::bytes ? 1024 : 1000;
        units[prefix] = factor;
        if (scale == Scale::bytes)
            units[prefix + "iB"] = factor;
    }
    return units;
}

long double limit_in(const std::string& text, Scale scale) {
    char* end = nullptr;
    const long double number = std::strtold(text.c_str(), &end);
    if (end == text.c_str() || !std::isfinite(number) || number < 0)
        throw std::invalid_argument(fmt::format("the limit '{}' is no number from 0 up", text));
    const auto units = units_of(scale);
    if (const auto unit = units.find(trimmed(end)); unit != units.end())
        return number * unit->second;
    std::string known;
    for (const auto& [name, factor] : units)
        known += name.empty() ? "" : " " + name;
    throw std::invalid_argument(fmt::format("the unit '{}' is none of:{}", trimmed(end), known));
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
