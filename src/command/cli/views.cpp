#include "command/cli/option_kinds.hpp"
#include "command/cli/subcommands.hpp"
#include "command/formats/calls.hpp"
#include "command/views/view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::cli {
namespace {

using report::Table;

struct ViewsOptions {
    bool as_json = false;
    report::ViewOptions view;
};

struct EmptyTrace : analysis::Trace {
    [[nodiscard]] std::unique_ptr<analysis::EventStream> events_of(size_t) const override { return nullptr; }
};

// Names of views, tables and columns are plain words, so nothing here needs escaping.
std::string columns_as_json(const Table& table) {
    constexpr std::array type_names{"text", "id", "count", "bytes", "seconds", "number", "rate"};
    std::vector<std::string> columns;
    for (const report::Column& column : table.columns)
        if (!column.is_label)
            columns.push_back(
                fmt::format(R"("{}":"{}")", column.name, type_names.at(static_cast<size_t>(column.type))));
    return fmt::format("{{{}}}", fmt::join(columns, ","));
}

int list_views(const ViewsOptions& options) {
    const analysis::Job empty;
    std::vector<std::string> views;
    for (const report::View* view : report::all_views) {
        const Table own = view->table(empty, options.view);
        if (!options.as_json) {
            fmt::print("{:<12} {}\n", view->name, own.description);
            continue;
        }
        std::map<std::string, std::string> tables{{own.name, columns_as_json(own)}};
        for (const Table& table : view->json_tables(empty, options.view))
            tables[table.name] = columns_as_json(table);
        std::vector<std::string> members;
        members.reserve(tables.size());
        for (const auto& [name, columns] : tables)
            members.push_back(fmt::format(R"("{}":{})", name, columns));
        views.push_back(
            fmt::format(R"("{}":{{"table":"{}","tables":{{{}}}}})", view->name, own.name, fmt::join(members, ",")));
    }
    if (options.as_json)
        fmt::print("{{\"version\":1,\n\"views\":{{\n{}}},\n\"calls\":{}}}\n", fmt::join(views, ",\n"),
                   columns_as_json(formats::calls_table(EmptyTrace())));
    return 0;
}

} // namespace

Subcommand add_views(CLI::App& app) {
    const auto options = std::make_shared<ViewsOptions>();
    CLI::App* command = app.add_subcommand("views", "List the views of a report");
    add_choice<bool>(*command, "--format", options->as_json, {{"text", false}, {"json", true}},
                     "With json, also each view's tables, and their columns and types (default: text)")
        ->type_name("FORMAT");
    add_switch(*command, "--per-rank", options->view.per_rank, "As a report with this option has them");
    add_switch(*command, "--per-filesystem", options->view.per_file_system, "The same");
    add_switch(*command, "--steps", options->view.steps, "The same");
    return {command, [options] { return list_views(*options); }};
}

} // namespace iogauge::cli
