#include "command/jobs/jobs.hpp"
#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/output/csv.hpp"
#include "command/output/html/page.hpp"
#include "command/output/json.hpp"
#include "command/output/sorted.hpp"
#include "command/output/text.hpp"
#include "command/views/notes.hpp"
#include "core/base/typed_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::cli {
namespace {

using report::Format;
using report::Table;

struct JobsOptions {
    std::string database = "iogauge-jobs.db";
    jobs::Addition addition;
    jobs::Selection selection;
    std::optional<size_t> view;
    Destination destination;
    std::string sort;
    bool reversed = false;
    std::optional<size_t> top;
};

// Each table that has the column, by its name or its heading, is sorted by it.
void sort_tables(std::vector<Table>& tables, const JobsOptions& options) {
    std::set<std::string> names;
    bool is_found = false;
    for (Table& table : tables) {
        for (const report::Column& column : std::vector(table.columns)) {
            names.insert(column.name);
            if (is_same_word(options.sort, column.name) || is_same_word(options.sort, column.heading)) {
                table = sorted_by(table, column.name, options.reversed);
                is_found = true;
            }
        }
    }
    if (!is_found)
        throw UsageError(
            fmt::format("--sort: there is no column '{}'; choose one of: {}", options.sort, fmt::join(names, ", ")));
}

void reverse_rows(Table& table) {
    table.for_each_row = [all = table.for_each_row](const report::Sink<report::Row>& take) {
        std::vector<report::Row> rows;
        all([&](const report::Row& row) { rows.push_back(row); });
        std::for_each(rows.rbegin(), rows.rend(), take);
    };
}

// Text leaves out the columns that would make it too wide, and puts the name last.
Table for_text(const Table& table, const std::string& sort) {
    std::vector<report::Pick> picks;
    for (const report::Column& column : table.columns) {
        const bool is_minor = table.name == "jobs" && (column.name == "reads" || column.name == "writes" ||
                                                       column.name == "ranks" || column.name == "status");
        picks.push_back({column.name, column.heading,
                         (!is_minor && column.name != "bytes_are") || is_same_word(sort, column.name)});
    }
    const auto names =
        std::ranges::find_if(table.columns, [](const auto& it) { return it.type != report::Type::text; });
    const ptrdiff_t moved = table.name == "jobs" ? 3 : names - table.columns.begin();
    std::rotate(picks.begin(), picks.begin() + moved, picks.end());
    return pick(table, picks);
}

void write_overview(std::ostream& out, const jobs::Overview& overview, const JobsOptions& options) {
    switch (options.destination.format()) {
    case Format::html:
        return report::write_page_of_tables(out, overview.headline, overview.tables, overview.notes);
    case Format::json:
        out << "{\"version\":1,\n\"notes\":" << report::json_texts(overview.notes);
        for (const Table& table : overview.tables)
            write_json_member(out, table);
        out << "}\n";
        return;
    case Format::csv:
        write_csv(out, overview.tables.front());
        return report::write_notes(std::cerr, overview.notes);
    default:
        out << overview.headline << '\n';
        for (const Table& table : overview.tables) {
            constexpr size_t rows_in_view = 20;
            constexpr size_t rows_in_summary = 5;
            write_text(out << '\n', for_text(table, options.sort),
                       options.top.value_or(options.view ? rows_in_view : rows_in_summary));
        }
        report::write_notes(out, overview.notes);
    }
}

int report_on_jobs(const JobsOptions& options) {
    if (options.reversed && options.sort.empty())
        throw UsageError("--reverse needs --sort");
    OutputFile file(options.destination.file, {options.database});
    jobs::Overview overview = jobs::survey(options.database, options.selection);
    if (options.view || options.destination.format() == Format::csv)
        overview.tables = {overview.tables.at(options.view.value_or(0))};
    if (!options.sort.empty() && !is_same_word(options.sort, "bytes"))
        sort_tables(overview.tables, options);
    else if (options.reversed)
        std::ranges::for_each(overview.tables, reverse_rows);
    write_overview(file.stream(), overview, options);
    file.finish();
    return 0;
}

void declare_add(CLI::App& command, jobs::Addition& addition) {
    command
        .add_option("INPUT", addition.inputs,
                    "A recording, a Darshan log, a directory with any of those below it, or another database")
        ->required();
    add_switch(command, "--details", addition.details, "Also keep command lines and file names");
    add_value(command, "--workers", any_count, setter_of(addition.at_once),
              "Inputs to read at once (default: one for each processor)");
    add_time_limit(command, addition.seconds_each, 600, "Give up on an input after this long");
}

void declare_report(CLI::App& command, JobsOptions& options) {
    add_words(command, "--view", {jobs::view_names.begin(), jobs::view_names.end()}, setter_of(options.view),
              "What to list (default: all, or in CSV the jobs)")
        ->type_name("VIEW");
    declare_destination(command, options.destination, {Format::text, Format::csv, Format::json, Format::html});
    const auto add = [&](const char* name, std::string& text, const char* type, const char* help) {
        command.add_option(name, text, help)->type_name(type);
    };
    jobs::Selection& selection = options.selection;
    add("--since", selection.since, "TIME", "Only I/O from then on, as in '2026-12-31 14:05', or 2h for two hours ago");
    add("--until", selection.until, "TIME", "Only I/O before then");
    add("--filesystem", selection.mount, "MOUNT", "Only I/O on the file system with this mount point");
    add("--user", selection.user, "NAME", "Only this user's jobs");
    add("--program", selection.program, "NAME", "Only this program's jobs");
    add("--finding", selection.finding, "KIND", "Only jobs with this finding, as in small_writes");
    add("--sort", options.sort, "COLUMN", "Order the rows by this column, numbers from the largest (default: bytes)");
    add_switch(command, "--reverse", options.reversed, "Turn the order of --sort round");
    add_value(command, "--top", any_count, setter_of(options.top),
              "Rows to list in text; 0 for all (default: 20, without --view 5)");
}

} // namespace

Subcommand add_jobs(CLI::App& app) {
    const auto options = std::make_shared<JobsOptions>();
    CLI::App* command = app.add_subcommand("jobs", "Keep a database of many jobs, and ask it questions");
    CLI::App* add = command->add_subcommand("add", "Add the summaries of recordings and Darshan logs to the database");
    CLI::App* report = command->add_subcommand("report", "Show which jobs, users and programs cause the most I/O");
    command->require_subcommand(0, 1);
    for (CLI::App* action : {add, report})
        action->add_option("-d,--database", options->database, "The SQLite file (default: iogauge-jobs.db)")
            ->envname("IOGAUGE_DATABASE")
            ->type_name("FILE");
    declare_add(*add, options->addition);
    declare_report(*report, *options);
    return {command, [=] {
                if (!*add && !*report)
                    throw UsageError("jobs needs `add` or `report`; see iogauge jobs --help");
                return *report ? report_on_jobs(*options) : jobs::add(options->database, options->addition) ? 0 : 1;
            }};
}

} // namespace iogauge::cli
