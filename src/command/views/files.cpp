#include "command/views/files.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/file_merger.hpp"
#include "core/base/text.hpp"

#include <cmath>
#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Cost;
using analysis::FileRow;
using analysis::Job;

// Narrower than Darshan's list: /opt and /var/tmp, say, often hold a job's own data.
bool is_system_file(std::string_view path) {
    constexpr std::string_view folders[] = {"/proc/",  "/sys/", "/etc/",  "/usr/",  "/lib/",      "/lib32/",
                                            "/lib64/", "/bin/", "/sbin/", "/boot/", "/var/cache/"};
    return std::any_of(std::begin(folders), std::end(folders), [&](auto folder) { return path.starts_with(folder); }) ||
           path.ends_with(".so") || path.find(".so.") != std::string_view::npos;
}

Cell transferred(const Cost& cost, uint64_t value) {
    return cost.maybe_io_uring && value == 0 ? Cell{Unknown{}} : Cell{value};
}

std::string transferred_text(const Cost& cost, uint64_t value, std::string (*shown)(uint64_t)) {
    if (!cost.maybe_io_uring)
        return shown(value);
    return value == 0 ? "unknown" : ">=" + shown(value);
}

Cell stated_cell(const Event& counter, uint64_t bits) {
    if (!analysis::is_real(counter))
        return bits == ~uint64_t{0} ? Cell{Unknown{}} : Cell{static_cast<int64_t>(bits)};
    const auto real = std::bit_cast<double>(bits);
    return real == -1 || !std::isfinite(real) ? Cell{Unknown{}} : Cell{real};
}

struct Fold {
    Cost cost;
    size_t rows = 0;

    void add(const Cost& added) {
        cost += added;
        ++rows;
    }
};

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

} // namespace

bool FilesOptions::selects(const FileRow& row) const {
    const auto matches = [&](const std::string& glob) { return path_matches(glob, row.path); };
    return (include.empty() || std::any_of(include.begin(), include.end(), matches)) &&
           std::none_of(exclude.begin(), exclude.end(), matches);
}

void write_files_text(std::ostream& out, const Job& job, const FilesOptions& options) {
    if (!job.knows_io) {
        out << "The input holds no I/O calls.\n";
        return;
    }
    const bool any_mapped = job.totals.mapped_bytes != 0;
    std::vector<std::vector<std::string>> rows;
    const auto add_row = [&](std::vector<std::string> cells, std::string mapped, std::string rank, std::string name) {
        if (any_mapped)
            cells.push_back(std::move(mapped));
        if (options.per_rank)
            cells.push_back(std::move(rank));
        cells.push_back(std::move(name));
        rows.push_back(std::move(cells));
    };
    const auto add_cost = [&](const Cost& cost, std::string rank, std::string name) {
        add_row({job.is_timed() ? human_time(cost.time) : "-", transferred_text(cost, cost.bytes[reading], human_bytes),
                 transferred_text(cost, cost.bytes[writing], human_bytes),
                 transferred_text(cost, cost.calls[reading], human_count),
                 transferred_text(cost, cost.calls[writing], human_count), human_count(cost.opens)},
                human_bytes(cost.mapped_bytes), std::move(rank), std::move(name));
    };
    add_row({"summed time", "read", "written", "reads", "writes", "opens"}, "mapped", "rank", "file");

    Fold system;
    Fold further;
    Fold filtered;
    Cost total;
    for (const FileRow& row : job.files) {
        total += row.cost;
        if (!options.selects(row))
            filtered.add(row.cost);
        else if (options.include.empty() && is_system_file(row.path))
            system.add(row.cost);
        else if (options.top != 0 && rows.size() > options.top)
            further.add(row.cost);
        else
            add_cost(row.cost, std::to_string(row.rank), for_terminal(row.path));
    }
    for (const auto& [fold, label] : {std::pair{&further, "more"}, {&system, "system"}, {&filtered, "filtered-out"}})
        if (fold->rows != 0)
            add_cost(fold->cost, "",
                     fmt::format("({} {} file{})", human_count(fold->rows), label, fold->rows == 1 ? "" : "s"));
    add_cost(total, "", "total");
    write_aligned(out, rows);
}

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
        return Unknown{};
    if (const auto bits = detail_.stated_bits(counter))
        return stated_cell(counter, *bits);
    if (counter.formula().variance)
        return counter.formula().variance(rankings_) / (counter.unit == Unit::nsec_squared ? 1e18 : 1);
    const uint64_t value = counter.formula().of_files(detail_.counters, rankings_);
    if (counter.unit == Unit::nsec || counter.unit == Unit::timestamp)
        return Seconds{value};
    return std::string_view(counter.name) == "POSIX_RENAMED_FROM" ? Cell{value} : Cell{static_cast<int64_t>(value)};
}

void write_files_table(std::ostream& out, const Job& job, const FilesOptions& options, Format format) {
    std::vector<std::string> columns{"path",  "bytes_read", "bytes_written", "reads", "writes",
                                     "opens", "seconds",    "bytes_mapped",  "unseen"};
    if (options.per_rank)
        columns.emplace_back("rank");
    const auto counters = options.counters ? listed_counters() : std::vector<const Event*>{};
    for (const Event* counter : counters)
        columns.emplace_back(counter->name);

    TableWriter table(out, format, columns);
    for (const FileRow& row : job.files) {
        if (!options.selects(row))
            continue;
        const Cost& cost = row.cost;
        std::vector<Cell> cells{row.path,
                                transferred(cost, cost.bytes[reading]),
                                transferred(cost, cost.bytes[writing]),
                                transferred(cost, cost.calls[reading]),
                                transferred(cost, cost.calls[writing]),
                                cost.opens,
                                job.is_timed() ? Cell{Seconds{cost.time}} : Cell{Unknown{}},
                                job.knows_sync_time_and_mappings ? Cell{cost.mapped_bytes} : Unknown{},
                                std::string(cost.maybe_io_uring      ? "io_uring"
                                            : cost.mapped_bytes != 0 ? "mmap"
                                                                     : "")};
        if (options.per_rank)
            cells.emplace_back(int64_t{row.rank});
        if (options.counters) {
            const FileCounterCells values(row, job.is_timed());
            for (const Event* counter : counters)
                cells.push_back(values[*counter]);
        }
        table.row(cells);
    }
    table.finish();
}

} // namespace iogauge::report
