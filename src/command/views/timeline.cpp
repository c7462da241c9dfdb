// The timeline view.
#include "command/output/text.hpp"
#include "command/views/filesystems.hpp"

#include <cmath>

namespace iogauge::report {
namespace {

using analysis::HeatMap;
using analysis::Job;

struct Slice {
    Interval span;
    Traffic traffic;
    std::string mount = {};
    double fullness = 0; // its bytes, as a share of the most in any slice
};

uint64_t bytes_in(const Slice& slice) {
    return slice.traffic.bytes[reading] + slice.traffic.bytes[writing];
}

uint64_t end_of(const Job& job, const HeatMap& heat) {
    uint64_t last_start = 0;
    for (const auto& [key, cells] : heat.ranks)
        last_start = std::max(last_start, cells.empty() ? 0 : cells.back().column * heat.column_ns);
    return job.elapsed > last_start ? *job.elapsed : last_start + heat.column_ns;
}

// Without `per_file_system`, every interval has a slice. With it, only those in which a file system was used have.
std::vector<Slice> slices_of(const Job& job, bool per_file_system, size_t most_intervals) {
    if (!job.is_timed() || !job.has_counts() || (per_file_system && !job.holds.operations))
        return {};
    const HeatMap& heat = per_file_system ? job.heat_by_file_system : job.heat;
    const uint64_t end = end_of(job, heat);
    // No input's bins are finer than a millisecond, so finer intervals would only seem to tell more.
    constexpr uint64_t shortest = 1'000'000;
    uint64_t joined = 1;
    while (joined * heat.column_ns < shortest || (end - 1) / (joined * heat.column_ns) >= most_intervals)
        joined *= 2;
    const uint64_t width = joined * heat.column_ns;

    std::map<std::pair<uint64_t, int>, Traffic> sums;
    for (uint64_t interval = 0; !per_file_system && interval * width < end; ++interval)
        sums[{interval, 0}];
    for (const auto& [key, cells] : heat.ranks)
        for (const HeatMap::Cell& cell : cells)
            add_sums<Traffic>(sums[{cell.column / joined, per_file_system ? key : 0}], cell);
    std::vector<Slice> slices;
    uint64_t most_bytes = 1;
    for (const auto& [place, traffic] : sums) {
        slices.push_back({{place.first * width, std::min((place.first + 1) * width, end)},
                          traffic,
                          per_file_system ? name_of(job, job.file_systems[place.second]) : ""});
        most_bytes = std::max(most_bytes, bytes_in(slices.back()));
    }
    for (Slice& slice : slices)
        slice.fullness = static_cast<double>(bytes_in(slice)) / static_cast<double>(most_bytes);
    return slices;
}

std::string bar_of(const Slice& slice) {
    constexpr double longest = 30;
    const auto length = static_cast<size_t>(std::ceil(slice.fullness * longest));
    const auto reads = static_cast<size_t>(std::lround(static_cast<double>(length * slice.traffic.bytes[reading]) /
                                                       static_cast<double>(std::max<uint64_t>(bytes_in(slice), 1))));
    return std::string(std::min(reads, length), 'r') + std::string(analysis::excess(length, reads), 'w');
}

Table table_of(const Job& job, bool per_file_system, size_t most_intervals) {
    TableOf<Slice> table("timeline", "A row for each of up to 128 intervals. The rows add up to the job's totals");
    const auto add_moment = [&](const char* name, const char* description, Ticks Interval::*moment) {
        Column& column = table.add(name, Type::seconds, description,
                                   [moment](const Slice& slice) { return Seconds{slice.span.*moment}; });
        column.adds_up = false;
        column.sorts_upwards = true;
    };
    const auto bytes = [&job](Direction direction) {
        return [&job, direction](const Slice& slice) {
            return job.heat_is_estimated ? estimated(slice.traffic.bytes[direction]) : slice.traffic.bytes[direction];
        };
    };
    const auto calls = [](Direction direction) {
        return [direction](const Slice& slice) { return slice.traffic.calls[direction]; };
    };
    add_moment("start", "Its start, since the job's", &Interval::start);
    add_moment("end", "Its end", &Interval::end);
    table.add("bytes_read", Type::bytes, "Bytes read from the kernel", bytes(reading)).may_be_unknown = false;
    table.add("bytes_written", Type::bytes, "Bytes written to the kernel", bytes(writing)).may_be_unknown = false;
    table.add(
        "metadata_calls", Type::count, "Calls other than transfers, syncs and waits",
        [](const Slice& slice) { return slice.traffic.metadata_calls; }, job.holds.operations);
    table.add("reads", Type::count, "Reads that reached the kernel", calls(reading), job.holds.operations);
    table.add("writes", Type::count, "Writes that reached the kernel", calls(writing), job.holds.operations);
    if (per_file_system)
        table.add("mount", Type::text, "The file system, as in [`filesystems`](#filesystems)", &Slice::mount);
    table.add_label(bar_of);
    return table.from_each(
        [&job, per_file_system, most_intervals] { return slices_of(job, per_file_system, most_intervals); });
}

Table timeline_table(const Job& job, const ViewOptions& options) {
    return table_of(job, options.per_file_system, HeatMap::most_columns);
}

// Intervals are joined until they fit, so that the text shows the whole run.
void write_timeline_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    const size_t most_intervals = options.top != 0 && options.sort.empty() ? options.top : HeatMap::most_columns;
    if (slices_of(job, options.per_file_system, most_intervals).empty()) {
        out << (!job.has_counts() ? "The input holds no I/O calls.\n"
                : !job.is_timed() ? "A timeline needs times, which --level time records.\n"
                                  : "The input does not hold its timeline by file system.\n");
        return;
    }
    const bool has_calls = job.holds.operations;
    write_text(
        out,
        options.for_text(table_of(job, options.per_file_system, most_intervals),
                         {{"start"},
                          {"end"},
                          {"bytes_read", "read"},
                          {"bytes_written", "written"},
                          {"reads", "reads", has_calls},
                          {"writes", "writes", has_calls},
                          {"metadata_calls", "metadata", has_calls},
                          {options.per_file_system ? "mount" : "label", options.per_file_system ? "mount" : "bytes"}}),
        options.sort.empty() ? 0 : options.top);
}

} // namespace

const View timeline_view{.name = "timeline",
                         .table = timeline_table,
                         .request = [](analysis::LoadOptions& options, Format) { options.heat = true; },
                         .write_text = write_timeline_text,
                         .has_page_layout = true};

} // namespace iogauge::report
