// The tables' data. What finds no room is summed into a last row, whose `folded` says of how many.
#include "command/output/html/data.hpp"

#include <fmt/format.h>
#include <numeric>
#include <set>

namespace iogauge::report::html {
namespace {

using analysis::Cost;
using analysis::FileRow;
using analysis::Job;

constexpr int64_t not_folded = 0;

// The leaders of every column come first, so that sorting the page's table by any of them finds the job's own.
std::vector<size_t> by_claim_to_a_row(const std::vector<const FileRow*>& files) {
    constexpr size_t most_leaders = 200;
    const auto measures = [&](size_t index) {
        const Cost& cost = files[index]->cost;
        return std::array{cost.time,           cost.bytes[reading], cost.bytes[writing], cost.calls[reading],
                          cost.calls[writing], cost.opens,          cost.mapped_bytes};
    };
    const size_t columns = decltype(measures(0))().size();
    const size_t leaders = std::min(most_leaders, files.size());
    std::vector<size_t> claims(leaders * columns);
    std::vector<size_t> order(files.size());
    for (size_t column = 0; column < columns; ++column) {
        std::iota(order.begin(), order.end(), 0);
        std::partial_sort(order.begin(), order.begin() + leaders, order.end(), [&](size_t a, size_t b) {
            return std::pair(measures(a)[column], b) > std::pair(measures(b)[column], a);
        });
        for (size_t place = 0; place < leaders; ++place)
            claims[place * columns + column] = order[place];
    }
    for (size_t index = 0; index < std::min(files.size(), room_for_files.rows); ++index)
        claims.push_back(index);
    return claims;
}

void write_files(std::ostream& out, const Job& job, const FilesOptions& options) {
    DataTable table(
        out, "files",
        {"path", "rank", "folded", "time", "read", "written", "reads", "writes", "opens", "mapped", "at_least"});
    const auto add = [&](const std::string& path, int64_t rank, int64_t folded, const Cost& cost) {
        table.row({path, rank, folded, time_cell(job, cost.time), cost.bytes[reading], cost.bytes[writing],
                   cost.calls[reading], cost.calls[writing], cost.opens, cost.mapped_bytes,
                   int64_t{cost.maybe_io_uring}});
    };
    std::vector<const FileRow*> selected;
    Cost filtered;
    for (const FileRow& row : job.files) {
        if (options.selects(row))
            selected.push_back(&row);
        else
            filtered += row.cost;
    }
    std::vector<bool> listed(selected.size());
    for (const size_t index : by_claim_to_a_row(selected)) {
        if (listed[index] || !room_for_files.is_left_in(table))
            continue;
        listed[index] = true;
        add(selected[index]->path, selected[index]->rank, not_folded, selected[index]->cost);
    }
    Cost further;
    for (size_t index = 0; index < selected.size(); ++index)
        if (!listed[index])
            further += selected[index]->cost;
    if (const auto count = std::count(listed.begin(), listed.end(), false); count != 0)
        add("folded", analysis::several_ranks, count, further);
    if (const auto count = std::ssize(job.files) - std::ssize(selected); count != 0)
        add("left out by --include or --exclude", analysis::several_ranks, count, filtered);
    table.finish();
}

void write_functions(std::ostream& out, const Job& job) {
    const auto bytes = [&](const analysis::MpiFunctionRow& row, Direction direction) {
        return !job.lacks_bytes_of(row.function->kind) ? Cell{row.bytes[direction].sum} : Cell{Unknown{}};
    };
    DataTable table(out, "functions", {"name", "time", "least_time", "most_time", "calls", "sent", "received"});
    for (const analysis::MpiFunctionRow& row : analysis::functions_over_ranks(job.mpi))
        table.row({std::string(row.function->name), time_cell(job, row.time.sum), time_cell(job, row.time.least),
                   time_cell(job, row.time.most), row.calls.sum, bytes(row, writing), bytes(row, reading)});
    table.finish();

    DataTable efficiencies(out, "efficiencies", {"parallel", "load_balance", "communication"});
    if (const auto pop = analysis::efficiencies_of(job))
        efficiencies.row({pop->parallel, pop->load_balance, pop->communication});
    efficiencies.finish();
}

// Every call from one line.
struct Line {
    struct Sums {
        uint64_t time = 0;
        uint64_t bytes = 0;
        uint64_t calls = 0;
        uint64_t failures = 0;
    };
    const analysis::SourceLine* place = nullptr;
    std::set<std::string_view> activities;
    Sums sums;
};

std::vector<Line> lines_of(const Job& job, const FilesOptions& options) {
    std::map<std::tuple<std::string_view, uint32_t, std::string_view>, size_t> indices;
    std::vector<Line> lines;
    FileRow file;
    for (const analysis::CallSiteRow& site : job.sites) {
        file.path = site.path;
        if (!options.selects(file))
            continue;
        const auto [found, is_new] =
            indices.try_emplace({site.place.file, site.place.line, site.place.function}, lines.size());
        Line& line = is_new ? lines.emplace_back() : lines[found->second];
        line.place = &site.place;
        line.activities.insert(site.activity);
        add_sums(line.sums, {site.time, site.bytes, site.calls, site.failures});
    }
    std::stable_sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) {
        return std::tie(a.sums.time, a.sums.bytes, a.sums.calls) > std::tie(b.sums.time, b.sums.bytes, b.sums.calls);
    });
    return lines;
}

void write_sites(std::ostream& out, const Job& job, const FilesOptions& options) {
    DataTable table(out, "sites",
                    {"file", "line", "function", "activities", "folded", "time", "bytes", "calls", "failures"});
    const auto add = [&](const analysis::SourceLine& place, const Line& line, int64_t folded) {
        table.row({place.file, int64_t{place.line}, place.function, fmt::format("{}", fmt::join(line.activities, ", ")),
                   folded, time_cell(job, line.sums.time), line.sums.bytes, line.sums.calls, line.sums.failures});
    };
    Line further;
    int64_t folded = 0;
    for (const Line& line : lines_of(job, options)) {
        if (room_for_sites.is_left_in(table)) {
            add(*line.place, line, not_folded);
        } else {
            add_sums(further.sums, line.sums);
            ++folded;
        }
    }
    if (folded != 0)
        add({"folded", 0, ""}, further, folded);
    table.finish();
}

void write_regions(std::ostream& out, const Job& job) {
    DataTable table(out, "regions", {"name", "rank", "folded", "time", "self_time", "io_time", "mpi_time", "calls"});
    analysis::RegionRow further;
    int64_t folded = 0;
    for (const analysis::RegionRow& row : job.regions) {
        if (room_for_regions.is_left_in(table)) {
            table.row({row.type.name, int64_t{row.rank}, not_folded, time_cell(job, row.time),
                       time_cell(job, row.self_time), job.knows_io ? time_cell(job, row.io_time) : Unknown{},
                       job.knows_mpi_calls ? time_cell(job, row.mpi_time) : Unknown{}, row.calls});
        } else {
            further.self_time += row.self_time;
            further.calls += row.calls;
            ++folded;
        }
    }
    // States nest, so their other times do not add up.
    if (folded != 0)
        table.row({"folded", int64_t{analysis::several_ranks}, folded, Unknown{}, time_cell(job, further.self_time),
                   Unknown{}, Unknown{}, further.calls});
    table.finish();
}

} // namespace

void write_listing_data(std::ostream& out, const Job& job, const FilesOptions& options) {
    write_files(out, job, options);
    write_functions(out, job);
    write_sites(out, job, options);
    write_regions(out, job);
}

} // namespace iogauge::report::html
