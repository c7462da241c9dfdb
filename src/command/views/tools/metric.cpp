#include "command/views/tools/metric.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/analysis/spelling.hpp"
#include "command/views/call_columns.hpp"
#include "command/views/file_counters.hpp"
#include "command/views/gaps.hpp"
#include "command/views/summary.hpp"
#include "core/base/typed_text.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::FileRow;
using analysis::Job;

Reading unknown(std::string why) {
    return {std::nullopt, std::move(why)};
}

// Returns the type of the totals' column of that name, or Type::text if there is no such column.
Type type_in_totals(std::string_view name) {
    const Job empty;
    const Table totals = totals_table(empty);
    return totals.has(name) ? totals.columns[totals.index_of(name)].type : Type::text;
}

Reading reading_of(const Cell& cell) {
    return cell.is_known() ? Reading{cell.number(), cell.certainty == Certainty::lower_bound ? cell.reason : ""}
                           : unknown("the input does not hold it");
}

Reading seen(long double value, const char* gap) {
    return {value, gap ? gap : ""};
}

// With filters, a column that counts calls is summed over the selected files instead.
Reading read_column(const std::string& name, const Job& job, const ViewOptions& files) {
    const Cell total = pick(totals_table(job), {{name}}).only_row().front();
    TableOf<Job> calls("calls", "");
    add_call_columns(calls, job, Bounds::written);
    const bool is_of_calls = calls.from({}).has(name);
    if (is_of_calls && !could_hold_io(job))
        return reading_of({});
    if (!is_of_calls || !total.is_known() || !files.is_filtered())
        return reading_of(total);
    const Table selected = files_view.table(job, {files.include, files.exclude});
    if (!selected.has(name))
        return unknown("it is not kept by file, so it cannot be used with --include or --exclude");
    RowSum sum(selected);
    selected.for_each_row([&](const Row& row) { sum.add(row); });
    return reading_of(at_least(sum.cells[selected.index_of(name)], gap_in_files(job, files)));
}

Reading read_mpi(const Event& event, const Job& job) {
    const bool is_bytes = event.unit == Unit::bytes;
    if (job.mpi.empty() || !job.holds.mpi_calls)
        return unknown("no MPI call was recorded");
    if (std::ranges::any_of(job.mpi, &analysis::MpiRank::leaves_calls_out))
        return unknown("MPI_Pcontrol left calls out of the MPI view");
    if (event.mpi.field == MpiMeasure::time && !job.is_timed())
        return unknown("calls were not timed");
    if (is_bytes && !job.holds.mpi_bytes)
        return unknown("the bytes of this MPI are unknown");
    Reading sum = seen(0, gap_in_processes(job));
    for (const analysis::MpiRank& rank : job.mpi) {
        for (const auto& [function, calls] : rank.data.calls) {
            *sum.value += event.mpi.of(function, calls);
            const bool is_included = event.mpi.of(function, {.calls = 1, .time = 1, .bytes = {1, 1}}) != 0;
            if (is_bytes && is_included && !job.holds.bytes_of(mpi_functions()[function].kind))
                sum.gap = "the input holds only the bytes of messages";
        }
        if (event.mpi.field == MpiMeasure::time)
            for (const uint32_t function : rank.data.calls_under_way)
                if (event.mpi.of(function, {.calls = 1, .time = 1, .bytes = {}}) != 0)
                    sum.gap = "a call never returned, and its time is not counted";
        if (is_bytes && rank.has(MpiProcess::bytes_lost))
            sum.gap = "some MPI requests could not be followed";
    }
    return sum;
}

// Darshan's counters use -1 for a value that was not measured.
std::optional<long double> number_in(const Cell& cell) {
    return cell.number() == -1 ? std::nullopt : cell.number();
}

// Tells whether a counter compares one file's ranks or describes the file itself. Such a counter cannot be merged over
// several files.
bool is_of_one_file(std::string_view name) {
    return name.find("_RANK") != std::string_view::npos || name.ends_with("_MODE") ||
           name.ends_with("_FILE_ALIGNMENT") || name.ends_with("_RENAMED_FROM");
}

FileRow merged(const std::vector<const FileRow*>& rows) {
    analysis::DetailMerger merger;
    for (const FileRow* row : rows)
        merger.add(analysis::several_ranks, row->detail.unpack());
    FileRow row;
    row.detail = analysis::PackedDetail(merger.finish());
    return row;
}

Reading read_counter(const Event& counter, const Job& job, const ViewOptions& files) {
    if (!could_hold_io(job) || (counter.layer != IoLayer::posix && job.source != recording::Source::replacement) ||
        (counter.layer == IoLayer::mpiio && !job.holds.mpi_bytes))
        return unknown("the input does not hold it");
    if (!job.is_timed() && analysis::needs_times(counter, true))
        return unknown("calls were not timed");
    std::vector<const FileRow*> rows;
    Reading result = seen(0, gap_in_files(job, files));
    for (const FileRow& row : job.files) {
        if (!files.selects(row))
            continue;
        const FileCounterCells cells(row, job.is_timed());
        if (!cells.has_record(counter.layer))
            continue;
        const auto value = number_in(cells[counter]);
        if (!value)
            return unknown(fmt::format("it was not measured for '{}'", row.path));
        *result.value += *value;
        rows.push_back(&row);
    }
    if (rows.empty() && (counter.behaviour != Behaviour::sum || !job.holds.unused_layers))
        return unknown("no file has that counter");
    if (counter.behaviour == Behaviour::sum || rows.size() == 1)
        return result;
    if (is_of_one_file(counter.name))
        return unknown("it belongs to a single file; choose one with --include, and leave out --per-rank");
    result.value = number_in(FileCounterCells(merged(rows), job.is_timed())[counter]);
    return result.value ? result : unknown("it was not measured");
}

bool is_metric(const Event& event) {
    return event.family == Family::mpi || event.is_listed;
}

std::vector<std::string> metric_names() {
    std::vector<std::string> names;
    const Job empty;
    const Table totals = totals_table(empty);
    for (const Column& column : totals.columns)
        if (column.type != Type::text)
            names.push_back(column.name);
    for (const Event& event : all_events())
        if (is_metric(event))
            names.emplace_back(event.name);
    return names;
}

std::string metric_named(const std::string& typed) {
    const std::vector<std::string> names = metric_names();
    const auto found = std::ranges::find_if(names, [&](const std::string& name) { return is_same_word(typed, name); });
    if (found == names.end())
        throw std::invalid_argument(fmt::format("'{}' is no POSIX_, STDIO_, MPIIO_ or MPI_ name of `iogauge events`, "
                                                "nor a number in the summary's CSV{}",
                                                typed, analysis::suggestion_for(typed, names)));
    return *found;
}

} // namespace

Metric::Metric(const std::string& name) : name_(metric_named(name)), event_(find_event(name_)) {
    if (event_ && !is_metric(*event_))
        event_ = nullptr;
}

Metric::Scale Metric::scale() const {
    if (!event_)
        return type_in_totals(name_) == Type::bytes || type_in_totals(name_) == Type::rate ? Scale::bytes
               : type_in_totals(name_) == Type::seconds                                    ? Scale::seconds
                                                                                           : Scale::count;
    if (event_->unit == Unit::nsec || event_->unit == Unit::timestamp)
        return event_->family == Family::mpi ? Scale::nanoseconds : Scale::seconds;
    return event_->unit == Unit::bytes ? Scale::bytes : Scale::count;
}

Reading Metric::read(const Job& job, const ViewOptions& files) const {
    if (event_ && event_->family == Family::mpi)
        return read_mpi(*event_, job);
    if (files.is_filtered() && std::ranges::none_of(job.files, [&](const FileRow& row) { return files.selects(row); }))
        return unknown("--include and --exclude leave no file");
    return event_ ? read_counter(*event_, job, files) : read_column(name_, job, files);
}

} // namespace iogauge::report
