#include "command/views/file_counters.hpp"

#include "command/analysis/file_merger.hpp"

#include <cmath>

namespace iogauge::report {
namespace {

using analysis::FileRow;

Cell stated_cell(const Event& counter, uint64_t bits) {
    if (!analysis::is_real(counter))
        return bits == ~uint64_t{0} ? Cell{} : Cell{static_cast<int64_t>(bits)};
    const auto real = std::bit_cast<double>(bits);
    return real == -1 || !std::isfinite(real) ? Cell{} : Cell{real};
}

} // namespace

FileCounterCells::FileCounterCells(const FileRow& row, bool timed)
    : row_(row), timed_(timed), detail_(row.detail.unpack()), rankings_(detail_.rankings()) {}

bool FileCounterCells::has_record(IoLayer layer) const {
    return analysis::has_record(row_, detail_, layer);
}

uint64_t FileCounterCells::record_id() const {
    return detail_.record_id != 0 ? detail_.record_id : iogauge::record_id(row_.path);
}

Cell FileCounterCells::operator[](const Event& counter) const {
    if (!has_record(counter.layer) || (!timed_ && analysis::needs_times(counter, row_.rank == analysis::several_ranks)))
        return {};
    if (const auto bits = detail_.stated_bits(counter))
        return stated_cell(counter, *bits);
    if (counter.formula().variance)
        return counter.formula().variance(rankings_) / (counter.unit == Unit::nsec_squared ? 1e18 : 1);
    const uint64_t value = counter.formula().of_files(detail_.counters, rankings_);
    if (counter.unit == Unit::nsec || counter.unit == Unit::timestamp)
        return Seconds{value};
    return std::string_view(counter.name) == "POSIX_RENAMED_FROM" ? Cell{value} : Cell{static_cast<int64_t>(value)};
}

std::vector<const Event*> listed_counters() {
    std::vector<const Event*> counters;
    for (const Family family : darshan_modules)
        for (const Event& counter : events_of(family))
            counters.push_back(&counter);
    for (const Event& counter : events_of(Family::field))
        if (counter.is_listed)
            counters.push_back(&counter);
    return counters;
}

} // namespace iogauge::report
