#include "command/formats/darshan/counters.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/formats/darshan/layout.hpp"

namespace iogauge::formats::darshan {
namespace {

using analysis::excess;
using analysis::FileDetail;
using analysis::is_real;

double variance_scale(const Event& counter) {
    return counter.unit == Unit::nsec_squared ? 1e18 : 1;
}

// Gives a record's counters in iogauge's units. A value that iogauge's fields cannot hold is given as 0.
class RecordValues {
public:
    RecordValues(Family family, std::span<const uint64_t> words) : counters_(events_of(family)), words_(words) {}

    [[nodiscard]] bool fits(size_t index) const {
        const Event& counter = counters_[index];
        if (!is_real(counter))
            return static_cast<int64_t>(words_[index]) >= 0 || &counter == renamed_from_ || &counter == alignment_;
        const bool is_variance = counter.unit == Unit::nsec_squared || counter.unit == Unit::bytes_squared;
        return real(index) >= 0 && real(index) <= (is_variance ? 1e200 : longest_seconds);
    }
    [[nodiscard]] uint64_t whole(size_t index) const {
        return !fits(index) ? 0 : is_real(counters_[index]) ? nanoseconds(real(index)) : words_[index];
    }
    [[nodiscard]] double variance(size_t index) const {
        return fits(index) ? real(index) * variance_scale(counters_[index]) : 0;
    }

private:
    [[nodiscard]] double real(size_t index) const { return std::bit_cast<double>(words_[index]); }

    static inline const Event* const renamed_from_ = find_event("POSIX_RENAMED_FROM");
    static inline const Event* const alignment_ = find_event("POSIX_FILE_ALIGNMENT");

    std::span<const Event> counters_;
    std::span<const uint64_t> words_;
};

// The cases come from events/darshan.tsv.
void set_fields(Family family, FileCounters& f, FileRankings& r, const RecordValues& v) {
    switch (family) {
#include "command/formats/darshan/generated_fields.inc"
    default:
        break;
    }
}

std::vector<ValueCount> table_of(const TopFour& top) {
    std::vector<ValueCount> table;
    for (const auto& [value, count] : top)
        if (count != 0)
            table.push_back({value + 1, count});
    return table;
}

// Returns the number of POSIX reads or writes. It is the sum of the size histogram, unless the log states a different
// count.
uint64_t posix_calls(const FileDetail& detail, Direction direction) {
    static const ByDirection<const Event*> counters{find_event("POSIX_READS"), find_event("POSIX_WRITES")};
    const auto stated = detail.stated_bits(*counters[direction]);
    return stated && static_cast<int64_t>(*stated) >= 0 ? *stated : detail.counters.transfers[direction].calls();
}

bool is_impossible_sum(const analysis::StatedValue& value) {
    const Event& counter = all_events()[value.event];
    const auto number = static_cast<int64_t>(value.bits);
    return counter.family != Family::field && counter.behaviour == Behaviour::sum &&
           (is_real(counter) ? std::bit_cast<double>(value.bits) != -1
                             : number < (counter.unit == Unit::bytes ? 0 : -1));
}

} // namespace

FileDetail detail_of(Family family, std::span<const uint64_t> words) {
    const RecordValues values(family, words);
    FileDetail detail;
    FileCounters& counters = detail.counters;
    FileRankings rankings;
    counters.has_layer[layer_of(family)] = true;
    set_fields(family, counters, rankings, values);
    // Darshan does not see the system calls beneath a stream, so the program's own calls stand in for them.
    for (StreamTransfers& stream : counters.stream.transfers) {
        stream.kernel_calls = stream.calls;
        stream.kernel_bytes = stream.bytes;
    }
    for (const ValueTable table : value_tables)
        detail.tables[table] = table_of(rankings.commonest[table]);
    detail.spreads = rankings.spreads;
    detail.combine_tables();

    const std::vector<uint64_t> derived = words_of(family, detail);
    const std::span<const Event> events = events_of(family);
    for (size_t index = 0; index < events.size(); ++index)
        if (is_real(events[index]) ? !values.fits(index) : derived[index] != words[index])
            detail.stated.push_back({static_cast<uint64_t>(&events[index] - all_events().data()), words[index]});
    for (const Event& counter : events_of(Family::field))
        if (counter.is_listed)
            detail.state_as_unknown(counter);
    return detail;
}

std::vector<uint64_t> words_of(Family family, const FileDetail& detail) {
    const FileRankings rankings = detail.rankings();
    std::vector<uint64_t> words;
    for (const Event& counter : events_of(family)) {
        const Formula formula = counter.formula();
        if (const auto stated = detail.stated_bits(counter))
            words.push_back(*stated);
        else if (formula.variance)
            words.push_back(std::bit_cast<uint64_t>(formula.variance(rankings) / variance_scale(counter)));
        else if (const uint64_t value = formula.of_files(detail.counters, rankings); is_real(counter))
            words.push_back(std::bit_cast<uint64_t>(seconds(value)));
        else
            words.push_back(value);
    }
    return words;
}

analysis::Cost cost_of_record(const FileDetail& detail) {
    analysis::Cost cost = analysis::cost_of(detail.counters);
    for (const Direction direction : directions)
        cost.calls[direction] = posix_calls(detail, direction) + detail.counters.stream.transfers[direction].calls;
    cost.metadata_calls = analysis::metadata_of(totals_of_record(detail)).calls;
    for (const analysis::StatedValue& value : detail.stated)
        if (const Event& counter = all_events()[value.event]; counter.family != Family::mpiio)
            (is_real(counter) ? cost.lacks_time : cost.lacks_counts) |= is_impossible_sum(value);
    return cost;
}

Totals totals_of_record(const FileDetail& detail) {
    const FileCounters& counters = detail.counters;
    const DupMapSyncRename& rare = counters.dup_map_sync_rename;
    Totals totals;
    for (const Direction direction : directions) {
        const Transfers& direct = counters.transfers[direction];
        const StreamTransfers& stream = counters.stream.transfers[direction];
        totals.direct[direction] = {posix_calls(detail, direction), direct.bytes, direct.time};
        totals.stream[direction] = totals.buffer[direction] = {stream.calls, stream.bytes, stream.time};
    }
    totals.opens.calls = counters.open_seek_stat.opens + counters.stream.opens;
    totals.seeks.calls = counters.open_seek_stat.seeks + counters.stream.seeks;
    totals.stats.calls = counters.open_seek_stat.stats;
    totals.syncs.calls = rare.fsyncs + rare.fdsyncs;
    totals.other_metadata.calls = rare.dups + rare.rename_sources;
    // The log has one time for all metadata calls.
    totals.other_metadata.time = counters.open_seek_stat.meta_time + counters.stream.meta_time;
    return totals;
}

bool has_impossible_sums(const FileDetail& detail) {
    return std::ranges::any_of(detail.stated, is_impossible_sum);
}

} // namespace iogauge::formats::darshan
