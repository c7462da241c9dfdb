// The sites view: calls by the source line that made them.
#include "command/views/sites.hpp"

#include "command/analysis/escape.hpp"
#include "command/output/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::report {
namespace {

using analysis::CallSiteRow;
using analysis::Job;
using analysis::LineGap;

// The calls from one line, through any stack and on any file. `path` is empty unless they all used the same file.
struct Place : CallSiteRow {
    std::set<std::string_view> activities = {};
};

// Returns the places in order of cost, the costliest first.
std::vector<Place> places_of(const Job& job, const ViewOptions& options, bool per_activity) {
    std::vector<Place> places;
    std::map<std::tuple<int, std::string_view, uint32_t, std::string_view, std::string_view>, size_t> indices;
    for (const CallSiteRow& row : job.sites) {
        if (!options.selects(row.path))
            continue;
        const auto [known, is_new] =
            indices.try_emplace({options.per_rank ? row.rank : 0, row.place.file, row.place.line, row.place.function,
                                 per_activity ? row.activity : std::string_view()},
                                places.size());
        Place& place = is_new ? places.emplace_back(Place{row}) : places[known->second];
        place.activities.insert(row.activity);
        if (is_new)
            continue;
        place.time += row.time;
        place.bytes += row.bytes;
        place.calls += row.calls;
        place.failures += row.failures;
        if (row.path != place.path)
            place.path.clear();
    }
    std::stable_sort(places.begin(), places.end(), [](const Place& a, const Place& b) {
        return std::tie(a.time, a.bytes, a.calls) > std::tie(b.time, b.bytes, b.calls);
    });
    return places;
}

std::string label_of(const Place& row) {
    const auto& [file, line, function] = row.place;
    if (line != 0)
        return fmt::format("{}:{}  {}", file, line, function);
    if (file.empty())
        return function.empty() ? "(site unknown)" : function;
    return fmt::format("{}  {}", file, function);
}

std::string note_on(const CallSiteRow& row) {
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
    case LineGap::no_python_frame:
        return "some calls have no Python line: the interpreter was starting, ending or handling a signal, or its "
               "frames were not read, as without --stacks, under --trap, and when it was loaded with dlopen";
    default:
        return "";
    }
}

TableOf<Place> site_columns(const Job& job, bool per_rank) {
    TableOf<Place> table("sites", "A row for each operation from each source line, the costliest first");
    table.add("file", Type::text, "The source file, or the module if there is no line",
              [](const Place& row) { return row.place.file; });
    table.add("line", Type::id, "The innermost line in the user's own code",
              [](const Place& row) { return applicable_if(row.place.line != 0, int64_t{row.place.line}); });
    table.add("function", Type::text, "The function, with an offset if there is no line",
              [](const Place& row) { return row.place.function; });
    table.add("calls", Type::count, "Calls", &Place::calls);
    table.add("bytes", Type::bytes, "Bytes moved", &Place::bytes);
    table.add(
        "seconds", Type::seconds, "Summed time", [](const Place& row) { return Seconds{row.time}; }, job.is_timed());
    table.add("operation", Type::text, "The I/O operation or MPI function",
              [](const Place& row) { return fmt::to_string(fmt::join(row.activities, ", ")); });
    table.add("failures", Type::count, "Calls that failed", &Place::failures);
    table.add("path", Type::text, "The file that the calls used, if that was only one", &Place::path);
    if (per_rank)
        table.add("rank", Type::id, "The process", &Place::rank);
    table.add_label(label_of);
    return table;
}

Table sites_table(const Job& job, const ViewOptions& options) {
    return site_columns(job, options.per_rank).from_each([&job, options] { return places_of(job, options, true); });
}

void write_sites_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (job.sites.empty()) {
        out << "No call sites were recorded. To get them, build with -g and use: iogauge run --stacks -- COMMAND\n";
        return;
    }
    TableOf<Place> columns = site_columns(job, options.per_rank);
    columns.add("note", Type::text, "", note_on);
    const Table noted = options.for_text(columns.from_each([&] { return places_of(job, options, true); }),
                                         {{"seconds", "summed time"},
                                          {"calls"},
                                          {"bytes"},
                                          {"operation"},
                                          {"rank", "rank", options.per_rank},
                                          {"label", "site"},
                                          {"note"}});
    Table table = noted;
    table.columns.pop_back();
    TextTable text(table.columns);
    RowSum further(table);
    RowSum total(table);
    std::set<std::string> notes;
    noted.for_each_row([&](const Row& noted_row) {
        const Row row(noted_row.begin(), noted_row.end() - 1);
        total.add(row);
        if (!text.has_fewer_than(options.top))
            return further.add(row);
        text.add(row);
        // A note on a row that is not shown would puzzle the reader.
        notes.insert(noted_row.back().text());
    });
    text.add_folded(further, "more site");
    text.add(total, "total");
    text.write(out);
    for (const std::string& note : notes)
        if (!note.empty())
            out << "note: " << note << '\n';
}

} // namespace

Table source_lines_table(const Job& job, const ViewOptions& options) {
    const ViewOptions filters{options.include, options.exclude};
    return site_columns(job, false).from_each([&job, filters] { return places_of(job, filters, false); });
}

const View sites_view{.name = "sites",
                      .table = sites_table,
                      .request = [](analysis::LoadOptions& options, Format) { options.sites = true; },
                      .write_text = write_sites_text,
                      .has_page_layout = true};

} // namespace iogauge::report
