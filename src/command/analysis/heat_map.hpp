// What each rank, or each file system, did over time. The cells add up to the job's totals.
#pragma once

#include "core/model/heat.hpp"

#include <map>
#include <vector>

namespace iogauge::analysis {

class HeatMap {
public:
    static constexpr uint64_t most_columns = 128;

    struct Cell : Traffic {
        uint32_t column = 0;
    };

    uint64_t column_ns = uint64_t{1} << 16; // doubles until the job fits
    std::map<int, std::vector<Cell>> ranks; // each by column, without empty cells

    // Spreads the bytes evenly over `span`, in nanoseconds since the job's start.
    void add(int rank, Interval span, Direction direction, uint64_t bytes);
    void add(int rank, Interval span, Traffic traffic);

private:
    void widen_columns();
};

} // namespace iogauge::analysis
