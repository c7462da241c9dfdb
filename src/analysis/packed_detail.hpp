// Darshan's counters for a file, kept small: most of them are 0, and a job may have millions of files.
#pragma once

#include "recording/reader.hpp"

namespace iogauge::analysis {

struct FileDetail {
    FileCounters counters;
    // Whole tables, since a value that is fifth on every rank may be first overall.
    std::array<std::vector<ValueCount>, 3> tables; // sizes, strides, MPI-IO sizes
    std::array<RankSpread, 3> spreads;             // POSIX, STDIO, MPI-IO

    void combine_tables();
    [[nodiscard]] FileRankings rankings() const;
};

class PackedDetail {
public:
    PackedDetail() = default;
    explicit PackedDetail(const FileDetail& detail);

    [[nodiscard]] bool is_empty() const { return bytes_.empty(); }
    [[nodiscard]] FileDetail unpack() const;

private:
    std::vector<uint8_t> bytes_;
};

} // namespace iogauge::analysis
