#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace iogauge {

enum class Level : uint32_t { none, count, time, log, log_detailed, all };
inline constexpr std::array<std::string_view, 6> level_names{"none", "count", "time", "log", "log_detailed", "all"};

} // namespace iogauge
