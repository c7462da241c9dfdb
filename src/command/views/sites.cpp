#include "command/views/sites.hpp"

#include "command/analysis/escape.hpp"

#include <fmt/format.h>
#include <set>

namespace iogauge::report {
namespace {

using analysis::CallSiteRow;
using analysis::Job;
using analysis::LineGap;
using analysis::SourceLine;

struct Sum {
    uint64_t time = 0;
    uint64_t bytes = 0;
    uint64_t calls = 0;
    uint64_t failures = 0;

    template <class Row>
    void add(const Row& row) {
        time += row.time;
        bytes += row.bytes;
        calls += row.calls;
        failures += row.failures;
    }
};

// The calls of one kind from one line, through any stack and on any file.
struct Place : Sum {
    const CallSiteRow* first = nullptr;
    bool has_one_path = true;

    [[nodiscard]] std::string path() const { return has_one_path ? first->path : ""; }
};

bool is_selected(const CallSiteRow& row, const FilesOptions& options) {
    analysis::FileRow file;
    file.path = row.path;
    return options.selects(file);
}

// Costliest first.
std::vector<Place> places_of(const Job& job, const FilesOptions& options) {
    std::vector<Place> places;
    std::map<std::tuple<int, std::string_view, uint32_t, std::string_view, std::string_view>, size_t> indices;
    for (const CallSiteRow& row : job.sites) {
        if (!is_selected(row, options))
            continue;
        const auto [known, is_new] = indices.try_emplace(
            {options.per_rank ? row.rank : 0, row.place.file, row.place.line, row.place.function, row.activity},
            places.size());
        if (is_new)
            places.emplace_back().first = &row;
        Place& place = places[known->second];
        place.add(row);
        place.has_one_path = place.has_one_path && row.path == place.first->path;
    }
    std::stable_sort(places.begin(), places.end(), [](const Place& a, const Place& b) {
        return std::tie(a.time, a.bytes, a.calls) > std::tie(b.time, b.bytes, b.calls);
    });
    return places;
}

std::string place_text(const SourceLine& place) {
    if (place.line != 0)
        return fmt::format("{}:{}  {}", place.file, place.line, place.function);
    if (place.file.empty())
        return place.function.empty() ? "(site unknown)" : place.function;
    return fmt::format("{}  {}", place.file, place.function);
}

std::string advice_on(const CallSiteRow& row) {
    const std::string module = for_terminal(row.place.file);
    switch (row.gap) {
    case LineGap::no_debug_information:
        return fmt::format(
            "{} has no lines for some calls; that code was built without -g, or its debug file is not installed",
            module);
    case LineGap::file_changed:
        return fmt::format("{} has changed since the run, so only offsets are shown", module);
    case LineGap::file_unreadable:
        return fmt::format("{} cannot be read here, so only offsets are shown", module);
    case LineGap::no_libdw:
        return "this iogauge was built without libdw, so only offsets are shown";
    default:
        return "";
    }
}

// Flame graphs merge frames by name, so lines and offsets into named functions are left out.
std::string frame_name(const SourceLine& frame) {
    std::string name = frame.function.empty() ? fmt::format("{}:{}", frame.file, frame.line) : frame.function;
    const size_t offset = name.rfind("+0x");
    if (frame.line == 0 && offset != std::string::npos && !frame.file.ends_with('/' + name.substr(0, offset)))
        name.resize(offset);
    std::replace(name.begin(), name.end(), ';', ':');
    return for_terminal(name);
}

} // namespace

void write_sites_text(std::ostream& out, const Job& job, const FilesOptions& options) {
    if (job.sites.empty()) {
        out << "No call sites were recorded. To get them, build with -g and use: iogauge run --stacks -- COMMAND\n";
        return;
    }
    std::vector<std::vector<std::string>> rows;
    const auto add_row = [&](std::vector<std::string> cells, std::string rank, std::string name) {
        if (options.per_rank)
            cells.push_back(std::move(rank));
        cells.push_back(std::move(name));
        rows.push_back(std::move(cells));
    };
    const auto add_sum = [&](const Sum& sum, std::string activity, std::string rank, std::string name) {
        add_row({job.is_timed() ? human_time(sum.time) : "-", human_count(sum.calls), human_bytes(sum.bytes),
                 std::move(activity)},
                std::move(rank), std::move(name));
    };
    add_row({"summed time", "calls", "bytes", "operation"}, "rank", "site");

    const std::vector<Place> places = places_of(job, options);
    const size_t shown = options.top != 0 ? std::min(options.top, places.size()) : places.size();
    std::set<std::string> advice;
    Sum further;
    Sum total;
    for (size_t index = 0; index < places.size(); ++index) {
        const CallSiteRow& row = *places[index].first;
        total.add(places[index]);
        if (index >= shown) {
            further.add(places[index]);
            continue;
        }
        add_sum(places[index], row.activity, std::to_string(row.rank), for_terminal(place_text(row.place)));
        advice.insert(advice_on(row));
    }
    if (const size_t hidden = places.size() - shown; hidden != 0)
        add_sum(further, "", "", fmt::format("({} more site{})", human_count(hidden), hidden == 1 ? "" : "s"));
    add_sum(total, "", "", "total");
    write_aligned(out, rows);
    for (const std::string& sentence : advice)
        if (!sentence.empty())
            out << "note: " << sentence << '\n';
}

void write_sites_table(std::ostream& out, const Job& job, const FilesOptions& options, Format format) {
    std::vector<std::string> columns{"file",    "line",      "function", "calls", "bytes",
                                     "seconds", "operation", "failures", "path"};
    if (options.per_rank)
        columns.emplace_back("rank");
    TableWriter table(out, format, columns);
    for (const Place& place : places_of(job, options)) {
        const CallSiteRow& row = *place.first;
        std::vector<Cell> cells{
            row.place.file,     row.place.line != 0 ? Cell{uint64_t{row.place.line}} : Cell{Unknown{}},
            row.place.function, place.calls,
            place.bytes,        job.is_timed() ? Cell{Seconds{place.time}} : Cell{Unknown{}},
            row.activity,       place.failures,
            place.path()};
        if (options.per_rank)
            cells.emplace_back(int64_t{row.rank});
        table.row(cells);
    }
    table.finish();
}

void write_folded_stacks(std::ostream& out, const Job& job, const FilesOptions& options) {
    if (job.sites.empty())
        throw std::runtime_error("no call stacks were recorded; to get them, use: iogauge run --stacks -- COMMAND");
    std::map<std::string, uint64_t> weights;
    for (const CallSiteRow& row : job.sites) {
        if (!is_selected(row, options))
            continue;
        std::string line = options.per_rank ? fmt::format("rank {};", row.rank) : "";
        for (auto frame = row.stack.rbegin(); frame != row.stack.rend(); ++frame)
            line += frame_name(*frame) + ';';
        weights[line + row.activity] += job.is_timed() ? row.time : row.calls;
    }
    for (const auto& [line, weight] : weights)
        out << line << ' ' << weight << '\n';
}

} // namespace iogauge::report
