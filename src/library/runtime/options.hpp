// How much a process records, whichever source feeds it.
#pragma once

#include "core/model/level.hpp"

namespace iogauge::runtime {

inline constexpr uint32_t default_file_limit = 2'000'000;
inline constexpr uint32_t default_trace_mib = 1024;
inline constexpr uint32_t most_trace_mib = 7000; // a recording holds 8 GiB, and the counters need room too
inline constexpr uint32_t default_stack_depth = 32;
inline constexpr uint32_t deepest_stack = 256;

struct Options {
    Level level = Level::none;
    uint32_t file_limit = 0;
    uint32_t trace_mib = 0;
    uint32_t stack_depth = 0;   // as asked for; see `frames`
    uint64_t memory_budget = 0; // 0 for the default

    [[nodiscard]] bool keeps_trace() const { return level >= Level::log; }
    [[nodiscard]] bool keeps_call_sites() const { return level >= Level::log_detailed || frames() != 0; }
    [[nodiscard]] uint32_t frames() const {
        return stack_depth == 0 && level == Level::all ? default_stack_depth : stack_depth;
    }
};

inline constexpr Options default_options{Level::time, default_file_limit, default_trace_mib, 0, 0};

} // namespace iogauge::runtime
