#include "command/views/tools/gauge.hpp"

#include "command/analysis/file_merger.hpp"
#include "command/views/summary.hpp"

#include <fmt/format.h>
#include <sstream>

namespace iogauge::report {
namespace {

using analysis::Fate;
using analysis::FileRow;
using analysis::Job;

Reading unknown(std::string why) {
    return {std::nullopt, std::move(why)};
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool is_filtered(const FilesOptions& files) {
    return !files.include.empty() || !files.exclude.empty();
}

bool has_fate(const Job& job, Fate fate) {
    return job.fate == fate || job.has_process_that(fate);
}

// Taken from the summary's own CSV, so that the two cannot differ. Only its last column is text.
std::map<std::string, std::string> summary_numbers(const Job& job) {
    std::stringstream table;
    write_summary_table(table, job, false, Format::csv);
    std::string header;
    std::getline(table, header);
    std::istringstream names(header);
    std::map<std::string, std::string> numbers;
    for (std::string name; std::getline(names, name, ',') && name != "ending";)
        std::getline(table, numbers[name], ',');
    return numbers;
}

std::string doubt_about_processes(const Job& job) {
    if (job.lacks_processes())
        return "some processes left no readable data";
    if (job.is_partial || (job.notes & recording::outlived) != 0)
        return "the input is incomplete";
    if (has_fate(job, Fate::running))
        return "the job is still running";
    if (job.command_unmeasured || has_fate(job, Fate::unmeasured_exec))
        return "a program of the job was not measured";
    return job.uncounted_calls != 0 ? "some calls were not counted" : "";
}

std::string doubt_about_io(const Job& job) {
    if ((job.notes & recording::used_io_uring) != 0)
        return "the program used io_uring";
    if ((job.notes & (recording::stopped_measuring | recording::unmeasured_program)) != 0)
        return "part of the job was not measured";
    if (job.unseen && job.unseen->more_than_the_loaders)
        return "the kernel counted I/O that was not seen";
    return doubt_about_processes(job);
}

std::string doubt_about_files(const Job& job, const FilesOptions& files) {
    const bool lacks_names = (job.notes & recording::file_limit_reached) != 0;
    if (job.spilled_processes != 0 || (job.notes & recording::detail_lost) != 0 || (lacks_names && is_filtered(files)))
        return "some files have no record of their own";
    return doubt_about_io(job);
}

Reading read_column(const std::string& name, const Job& job, const FilesOptions& files) {
    const std::string text = summary_numbers(job).at(name);
    const bool is_of_calls = name != "elapsed_seconds" && name != "processes" && !name.starts_with("unseen");
    if (text.empty() || (is_of_calls && !could_hold_io(job)))
        return unknown("the input does not hold it");
    if (name == "processes" && job.spilled_processes != 0)
        return {std::stold(text), "some processes have no record of their own"};
    if (!is_of_calls)
        return {std::stold(text), name == "processes" ? doubt_about_processes(job) : ""};
    if (!is_filtered(files))
        return {std::stold(text), doubt_about_io(job)};
    analysis::Cost cost;
    for (const FileRow& row : job.files)
        if (files.selects(row))
            cost += row.cost;
    const std::map<std::string, uint64_t> of_files{{"bytes_read", cost.bytes[reading]},
                                                   {"bytes_written", cost.bytes[writing]},
                                                   {"reads", cost.calls[reading]},
                                                   {"writes", cost.calls[writing]},
                                                   {"bytes_mapped", cost.mapped_bytes}};
    if (!of_files.contains(name))
        return unknown("it is not kept by file, so it cannot be used with --include or --exclude");
    return {of_files.at(name), doubt_about_files(job, files)};
}

Reading read_mpi(const Event& event, const Job& job) {
    const bool is_bytes = event.unit == Unit::bytes;
    if (job.mpi.empty() || !job.knows_mpi_calls)
        return unknown("no MPI call was recorded");
    if (event.mpi.field == MpiMeasure::time && !job.is_timed())
        return unknown("calls were not timed");
    if (is_bytes && !job.knows_mpi_bytes)
        return unknown("the bytes of this MPI are unknown");
    Reading sum{0, doubt_about_processes(job)};
    for (const analysis::MpiRank& rank : job.mpi) {
        for (const auto& [function, calls] : rank.data.calls) {
            *sum.value += event.mpi.of(function, calls);
            const bool is_included = event.mpi.of(function, {.calls = 1, .time = 1, .bytes = {1, 1}}) != 0;
            if (is_bytes && is_included && job.lacks_bytes_of(mpi_functions()[function].kind))
                sum.doubt = "the input holds only the bytes of messages";
        }
        if (event.mpi.field == MpiMeasure::time)
            for (const uint32_t function : rank.data.calls_under_way)
                if (event.mpi.of(function, {.calls = 1, .time = 1, .bytes = {}}) != 0)
                    sum.doubt = "a call never returned, and its time is not counted";
        if (is_bytes && rank.has(MpiProcess::bytes_lost))
            sum.doubt = "some MPI requests could not be followed";
    }
    return sum;
}

std::optional<long double> number_in(const Cell& cell) {
    const std::string text = plain_text(cell);
    return text.empty() || text == "-1" ? std::nullopt : std::optional(std::stold(text));
}

// Such a counter compares one file's ranks, or describes the file, and no rule merges it.
bool is_of_one_file(std::string_view name) {
    return contains(name, "_RANK") || name.ends_with("_MODE") || name.ends_with("_FILE_ALIGNMENT") ||
           name.ends_with("_RENAMED_FROM");
}

FileRow merged(const std::vector<const FileRow*>& rows) {
    analysis::DetailMerger merger;
    for (const FileRow* row : rows)
        merger.add(analysis::several_ranks, row->detail.unpack());
    FileRow row;
    row.detail = analysis::PackedDetail(merger.finish());
    return row;
}

Reading read_counter(const Event& counter, const Job& job, const FilesOptions& files) {
    if (!could_hold_io(job) || (counter.layer != IoLayer::posix && job.source != recording::Source::replacement) ||
        (counter.layer == IoLayer::mpiio && !job.knows_mpi_bytes))
        return unknown("the input does not hold it");
    if (!job.is_timed() && analysis::needs_times(counter, true))
        return unknown("calls were not timed");
    std::vector<const FileRow*> rows;
    Reading result{0, doubt_about_files(job, files)};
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
    if (rows.empty() && (counter.behaviour != Behaviour::sum || !job.knows_unused_layers))
        return unknown("no file has that counter");
    if (counter.behaviour == Behaviour::sum || rows.size() == 1)
        return result;
    if (is_of_one_file(counter.name))
        return unknown("it belongs to a single file; choose one with --include, and leave out --per-rank");
    result.value = number_in(FileCounterCells(merged(rows), job.is_timed())[counter]);
    return result.value ? result : unknown("it was not measured");
}

} // namespace

bool could_hold_io(const Job& job) {
    return job.has_counts() && job.level != Level::none;
}

bool could_hold_mpi(const Job& job) {
    return job.knows_mpi_calls &&
           (!job.mpi.empty() || (job.source == recording::Source::replacement && could_hold_io(job)));
}

Gauge::Gauge(const std::string& name) : name_(name), event_(find_event(name)) {
    if (event_ && event_->family != Family::mpi && !event_->is_listed)
        event_ = nullptr;
    if (event_)
        name_ = event_->name;
    else if (!summary_numbers(Job{}).contains(name))
        throw std::invalid_argument(fmt::format("'{}' is no POSIX_, STDIO_, MPIIO_ or MPI_ name of `iogauge events`, "
                                                "nor a number in the summary's CSV",
                                                name));
}

Gauge::Scale Gauge::scale() const {
    if (!event_)
        return contains(name_, "bytes") ? Scale::bytes : contains(name_, "seconds") ? Scale::seconds : Scale::count;
    if (event_->unit == Unit::nsec || event_->unit == Unit::timestamp)
        return event_->family == Family::mpi ? Scale::nanoseconds : Scale::seconds;
    return event_->unit == Unit::bytes ? Scale::bytes : Scale::count;
}

Reading Gauge::read(const Job& job, const FilesOptions& files) const {
    if (event_ && event_->family == Family::mpi)
        return read_mpi(*event_, job);
    if (is_filtered(files) && std::ranges::none_of(job.files, [&](const FileRow& row) { return files.selects(row); }))
        return unknown("--include and --exclude leave no file");
    return event_ ? read_counter(*event_, job, files) : read_column(name_, job, files);
}

} // namespace iogauge::report
