// Converts between a record's counters, as the log stores them, and our fields. events/darshan.tsv is the mapping.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::formats::darshan {

// `words` holds the raw bits of the family's counters, in the order of the family's table. `words_of` is the inverse of
// `detail_of`.
analysis::FileDetail detail_of(Family family, std::span<const uint64_t> words);
std::vector<uint64_t> words_of(Family family, const analysis::FileDetail& detail);

// What a record adds to its file's row, and to its process.
analysis::Cost cost_of_record(const analysis::FileDetail& detail);
Totals totals_of_record(const analysis::FileDetail& detail);

// Tells whether a count or a sum of times is negative or not a valid number. The value -1 means "not measured" and is
// accepted, except in a count of bytes.
bool has_impossible_sums(const analysis::FileDetail& detail);

} // namespace iogauge::formats::darshan
