// The bytes that each rank moved over time. They add up to the job's totals.
#pragma once

#include "command/load/reader.hpp"

namespace iogauge::analysis {

class HeatMap {
public:
    static constexpr uint64_t most_columns = 128;

    struct Cell {
        uint32_t column = 0;
        ByDirection<uint64_t> bytes{};
    };

    uint64_t column_ns = uint64_t{1} << 16; // doubles until the job fits
    std::map<int, std::vector<Cell>> ranks; // each by column, without empty cells

    // Spreads the bytes evenly over `span`, in nanoseconds since the job's start.
    void add(int rank, Interval span, Direction direction, uint64_t bytes);
    void add(int rank, const recording::ProcessFile& file, const Timebase& timebase);

private:
    void widen_columns();
};

} // namespace iogauge::analysis
