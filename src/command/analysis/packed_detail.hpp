// A file's counters, kept small, because most of them are 0, and a job may have millions of files.
#pragma once

#include "command/load/reader.hpp"
#include "core/model/event.hpp"

#include <optional>

namespace iogauge::analysis {

// Whether Darshan holds the counter as a double, with times in seconds.
bool is_real(const Event& counter);
// Whether it has no value unless calls were timed.
bool needs_times(const Event& counter, bool shared);

// A value that a counter's formula cannot give: -1 for "not measured", or another tool's negative time.
struct StatedValue {
    uint64_t event = 0; // an index into all_events()
    uint64_t bits = 0;  // of an int64_t, or of a double if the counter is real
};

struct FileDetail {
    FileCounters counters;
    // Whole tables, since a value that is fifth on every rank may be first overall.
    ByValueTable<std::vector<ValueCount>> tables;
    ByLayer<RankSpread> spreads;
    std::vector<StatedValue> stated = {};
    uint64_t record_id = 0; // the input's own, if it has one

    // Does nothing unless the file has the counter's layer.
    void state_as_unknown(const Event& counter);
    [[nodiscard]] std::optional<uint64_t> stated_bits(const Event& counter) const;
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
