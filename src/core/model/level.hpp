#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace iogauge {

enum class Level : uint32_t { none, count, time, log, log_detailed, all };
inline constexpr std::array<std::string_view, 6> level_names{"none", "count", "time", "log", "log_detailed", "all"};

inline std::optional<Level> parse_level(std::string_view name) {
    for (size_t index = 0; index < level_names.size(); ++index)
        if (level_names[index] == name)
            return static_cast<Level>(index);
    return std::nullopt;
}

} // namespace iogauge
