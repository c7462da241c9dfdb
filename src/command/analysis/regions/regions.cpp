#include "command/analysis/regions/regions.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/trace/state_table.hpp"
#include "core/base/text.hpp"
#include "core/recording/job_totals.hpp"
#include "core/recording/trace.hpp"

#include <unordered_map>

namespace iogauge::analysis {
namespace {

using recording::Kind;
using recording::ProcessFile;
using recording::Record;

// For a process that nobody saw end: the last moment at which it is known to have run.
Ticks last_sign_of_life(const ProcessFile& file) {
    Ticks latest = 0;
    file.for_each_file(
        [&](const recording::FileData& data) { latest = std::max(latest, last_moment_of(data.counters)); });
    return latest;
}

// Each slot's clock and counters at the end, which close the states that it left open.
std::unordered_map<uint32_t, Activity> final_readings(const ProcessFile& file, Ticks seen_to_end) {
    struct Slot {
        Ticks latest = 0;
        Ticks ends_by = 0;
        MpiCalls mpi;
    };
    std::unordered_map<uint32_t, Slot> slots;
    bool any_open = false;
    Ticks end = file.header.end_ticks != 0 ? file.header.end_ticks : seen_to_end;
    const bool end_is_known = end != 0;
    for (const Record& record : file.records_of(Kind::region_totals)) {
        const auto totals = record.as<RegionTotals>();
        Slot& slot = slots[record.tag.thread];
        slot.latest = std::max(slot.latest, totals.latest);
        slot.ends_by = std::max(slot.ends_by, totals.ends_by);
        end = std::max(end, totals.latest);
        any_open |= totals.depth != 0;
    }
    if (!any_open)
        return {};
    if (!end_is_known)
        end = std::max(end, last_sign_of_life(file));
    for (const Record& record : file.records_of(Kind::mpi_calls))
        add_sums(slots[record.tag.thread].mpi, record.as<MpiCalls>());

    std::unordered_map<uint32_t, Activity> readings;
    for (const Record& record : file.records_of(Kind::thread)) {
        const Slot& slot = slots[record.tag.thread];
        const Ticks time = slot.ends_by != 0 ? std::max(slot.ends_by, slot.latest) : end;
        readings[record.tag.thread] =
            Activity::of(file.header.level >= Level::time ? time : 0, record.as<recording::ThreadRecord>().totals,
                         (file.header.notes & recording::stdio_unhooked) == 0, slot.mpi);
    }
    return readings;
}

// In a running process, a state may be read later than its thread's counters, and seem to hold less than nothing.
Activity sum_of(const RegionTotals& totals, const Activity& final_reading) {
    if (totals.depth == 0)
        return totals.closed;
    return (totals.opened + final_reading).with(totals.closed, [](uint64_t with_open, uint64_t without) {
        return static_cast<int64_t>(with_open) < static_cast<int64_t>(without) ? without : with_open;
    });
}

uint64_t larger(uint64_t left, uint64_t right) {
    return std::max(left, right);
}

// Several threads or ranks may be in the state at once, and each sees the whole node. The node's counters only rise, so
// what the state holds is the length of the union of the ranges between entries and exits.
Activity union_of(std::vector<std::pair<Activity, Activity>>& readings) {
    Activity sum;
    for (size_t field = 0; field < words_of(sum).size(); ++field) {
        std::ranges::sort(readings, {}, [field](auto& reading) { return words_of(reading.first)[field]; });
        uint64_t reached = 0;
        for (auto& [entry, exit] : readings) {
            const uint64_t start = std::max(reached, words_of(entry)[field]);
            reached = std::max(start, words_of(exit)[field]);
            words_of(sum)[field] += reached - start;
        }
    }
    return sum;
}

} // namespace

RegionMerger::RegionMerger(bool per_rank) : per_rank_(per_rank) {}

void RegionMerger::add(int rank, const ProcessFile& file, const Timebase& timebase, Ticks seen_to_end) {
    std::unordered_map<uint32_t, const Record*> names;
    for (const Record& record : file.records_of(Kind::region_name))
        names.emplace(record.tag.subject, &record);
    std::unordered_map<uint32_t, std::vector<const Record*>> spans;
    for (const Record& record : file.records_of(Kind::job_span))
        spans[record.tag.subject].push_back(&record);
    auto readings = final_readings(file, seen_to_end);
    for (const Record& record : file.records_of(Kind::region_totals)) {
        const auto name = names.find(record.tag.subject);
        if (name == names.end())
            continue;
        StateType type = region_type(*name->second, false);
        const auto totals = record.as<RegionTotals>();
        if (totals.entries != 0) {
            const Activity& final_reading = readings[record.tag.thread];
            Activity sum = sum_of(totals, final_reading);
            const Ticks self_time = std::min(totals.self.elapsed(final_reading.time), sum.time);
            for (Ticks* time : {&sum.time, &sum.io_time, &sum.mpi_time})
                *time = timebase.duration(*time);
            RegionRow row{.rank = rank,
                          .counts_job = name->second->as<recording::RegionName>().counts_job != 0,
                          .type = type,
                          .calls = totals.entries,
                          .inside = sum,
                          .self_time = timebase.duration(self_time),
                          .unfinished = totals.cut_short + totals.depth};
            row.is_partial = row.counts_job && !add_spans(row, file, timebase, spans[record.tag.subject]);
            add(row);
        }
        type.is_moment = true;
        if (totals.moments != 0)
            add({.rank = rank, .type = type, .calls = totals.moments});
    }
}

RegionMerger::Key RegionMerger::key_of(const RegionRow& row) const {
    const StateType& type = row.type;
    return {per_rank_ ? row.rank : -1, type.name, type.kind, type.construct, type.is_moment, row.counts_job};
}

bool RegionMerger::add_spans(const RegionRow& row, const ProcessFile& file, const Timebase& timebase,
                             const std::vector<const Record*>& spans) {
    using recording::JobSpan;
    constexpr uint64_t both_readings = JobSpan::has_entry | JobSpan::has_exit;
    bool is_whole = spans.size() >= row.calls;
    for (const Record* record : spans) {
        const auto span = record->as<JobSpan>();
        const bool is_usable = (span.flags & both_readings) == both_readings;
        is_whole &=
            is_usable && (span.flags & JobSpan::misses_calls) == 0 && span.at_exit.io_calls >= span.at_entry.io_calls;
        if (!is_usable)
            continue;
        Spans& node = spans_[key_of(row)][{std::string(text_of(file.header.host)), span.source}];
        node.timebase = timebase;
        node.readings.emplace_back(span.at_entry, span.at_exit);
    }
    return is_whole;
}

void RegionMerger::add(const RegionRow& row) {
    RegionRow& sum = rows_[key_of(row)];
    sum.rank = per_rank_ ? row.rank : -1;
    sum.counts_job = row.counts_job;
    sum.is_partial |= row.is_partial;
    sum.type = row.type;
    sum.calls += row.calls;
    sum.inside = sum.inside + row.inside;
    sum.self_time += row.self_time;
    sum.unfinished += row.unfinished;
}

std::vector<RegionRow> RegionMerger::finish() {
    for (auto& [key, nodes] : spans_) {
        Activity job;
        for (auto& [source, node] : nodes) {
            Activity sum = union_of(node.readings);
            for (Ticks* time : {&sum.io_time, &sum.mpi_time})
                *time = node.timebase.duration(*time);
            job = job + sum;
        }
        // Where readings are missing, the threads' own calls may be the better lower bound.
        rows_[key].inside = rows_[key].inside.with(job, larger);
    }
    std::vector<RegionRow> rows;
    for (auto& [key, row] : rows_)
        rows.push_back(std::move(row));
    std::stable_sort(rows.begin(), rows.end(),
                     [](const RegionRow& a, const RegionRow& b) { return a.inside.time > b.inside.time; });
    return rows;
}

} // namespace iogauge::analysis
