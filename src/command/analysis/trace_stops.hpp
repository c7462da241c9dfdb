#pragma once

#include "core/recording/layout.hpp"

#include <string>
#include <vector>

namespace iogauge::analysis {

// The processes whose trace ended before they did.
class TraceStops {
public:
    void add(const recording::Header& header, const Timebase& timebase);
    [[nodiscard]] std::vector<std::string> notes() const;

private:
    struct Stops {
        size_t processes = 0;
        uint64_t earliest = UINT64_MAX;
    };
    Stops at_limit_;
    Stops out_of_memory_;
    Stops out_of_space_;
};

} // namespace iogauge::analysis
