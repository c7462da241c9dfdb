// How much a process records, whichever source feeds it.
#pragma once

#include "core/model/variables.hpp"

namespace iogauge::runtime {

struct Options {
    Level level = Level::none;
    uint32_t file_limit = 0;
    uint64_t trace_limit = 0;    // in bytes
    uint32_t stack_depth = 0;    // as asked for; see `frames`
    uint64_t memory_budget = 0;  // 0 for the default
    bool watches_faults = false; // The launcher does, from outside.

    [[nodiscard]] bool keeps_trace() const { return level >= Level::log; }
    [[nodiscard]] bool keeps_call_sites() const { return level >= Level::log_detailed || frames() != 0; }
    [[nodiscard]] uint32_t frames() const {
        return stack_depth == 0 && level == Level::all ? default_stack_depth : stack_depth;
    }
};

inline constexpr Options default_options{static_cast<Level>(variables::level.rule.by_default),
                                         variables::max_files.rule.by_default, variables::trace_limit.rule.by_default,
                                         0, 0};

} // namespace iogauge::runtime
