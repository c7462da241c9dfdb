#include "command/analysis/human.hpp"

#include <fmt/format.h>

namespace iogauge::analysis {

std::string human_bytes(uint64_t bytes) {
    if (bytes < 10'000)
        return fmt::format("{} B", bytes);
    auto value = static_cast<double>(bytes) / 1024;
    const char* prefix = "KMGTPE";
    for (; value >= 1000; value /= 1024)
        ++prefix;
    return fmt::format("{:.1f} {}iB", value, *prefix);
}

std::string human_count(uint64_t count) {
    return fmt::format("{}", fmt::group_digits(count));
}

std::string human_time(uint64_t ns) {
    const auto value = static_cast<double>(ns);
    if (ns != 0 && ns < 1000)
        return fmt::format("{} ns", ns);
    if (ns < 1'000'000)
        return fmt::format("{:.1f} us", value / 1e3);
    return ns < 1'000'000'000 ? fmt::format("{:.1f} ms", value / 1e6) : fmt::format("{:.2f} s", value / 1e9);
}

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", human_count(count), noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

} // namespace iogauge::analysis
