// A program that describes the views' tables. It prints the file of docs/ that its argument names.
#include "command/views/job.hpp"
#include "command/views/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iostream>
#include <nlohmann/json.hpp>

namespace iogauge::report {
namespace {

using Json = nlohmann::ordered_json;

struct Described {
    Table table; // The columns are those that any of the options gives.
    std::vector<std::string> views;
    std::map<std::string, std::string> conditions = {}; // Says for each optional column when it is there.
};

Described described(const std::function<Table(const ViewOptions&)>& table_with, const char* view) {
    const Table plain = table_with({});
    Described all{plain, {view}};
    const std::pair<const char*, ViewOptions> flags[] = {{"--per-rank", {.per_rank = true}},
                                                         {"--per-filesystem", {.per_file_system = true}},
                                                         {"--steps", {.steps = true}}};
    for (const auto& [flag, options] : flags) {
        const Table flagged = table_with(options);
        for (const Column& column : plain.columns)
            if (!flagged.has(column.name))
                all.conditions[column.name] = fmt::format("Without `{}`. ", flag);
        for (const Column& column : flagged.columns) {
            if (!plain.has(column.name)) {
                all.conditions[column.name] = fmt::format("With `{}`. ", flag);
                all.table.columns.push_back(column);
            }
        }
    }
    std::erase_if(all.table.columns, [](const Column& column) { return column.is_label; });
    return all;
}

std::vector<Described> all_tables(const analysis::Job& job) {
    std::vector<Described> all{};
    for (const Table& table : {job_table(job), totals_table(job), processes_table(job)})
        all.push_back(described([&](const ViewOptions&) { return table; }, "all"));
    for (const View* view : all_views) {
        const std::vector<Table> plain = view->json_tables(job, {});
        for (size_t index = 0; index < plain.size(); ++index) {
            const auto known = std::ranges::find(all, plain[index].name, [](auto& one) { return one.table.name; });
            if (known != all.end())
                known->views.emplace_back(view->name);
            else
                all.push_back(described(
                    [&](const ViewOptions& options) { return view->json_tables(job, options)[index]; }, view->name));
        }
    }
    return all;
}

Json schema_of(const Column& column) {
    if (!column.choices.empty())
        return {{"description", column.description}, {"enum", column.choices}};
    const char* type = column.type == Type::text                                   ? "string"
                       : column.type == Type::seconds || column.type == Type::real ? "number"
                                                                                   : "integer";
    Json schema{{"description", column.description},
                {"type", column.may_be_unknown ? Json::array({type, "null"}) : Json(type)}};
    if (column.type != Type::text)
        schema["minimum"] = column.type == Type::id ? -1 : 0;
    return schema;
}

Json schema_of(const Described& described) {
    const Table& table = described.table;
    Json row{{"type", "object"}};
    for (const Column& column : table.columns) {
        if (!described.conditions.contains(column.name))
            row["required"].push_back(column.name);
        row["properties"][column.name] = schema_of(column);
    }
    if (table.column_pattern)
        row["patternProperties"][table.column_pattern->name] = {{"type", Json::array({"number", "null"})}};
    if (table.is_object) {
        row["description"] = table.description;
        return row;
    }
    Json schema{{"description", table.description}, {"type", "array"}, {"items", row}};
    if (table.has_one_row)
        schema["minItems"] = schema["maxItems"] = 1;
    return schema;
}

std::string json_schema(const analysis::Job& job) {
    Json schema = Json::parse(R"({
      "$schema": "https://json-schema.org/draft/2020-12/schema",
      "$comment": "Generated from src/command/views by `ninja -C build reference`.",
      "title": "iogauge report --format json, version 1",
      "description": "Members and fields may be added within a version. null means not measured.",
      "type": "object",
      "required": ["version", "command", "level", "source", "origin", "notes", "errors", "job", "totals", "processes"],
      "dependentRequired": {},
      "properties": {
        "version": {"const": 1},
        "command": {"description": "The measured command's words", "type": "array", "items": {"type": "string"}},
        "level": {},
        "source": {"enum": ["replacement", "trapping"]},
        "origin": {"description": "The input's format", "enum": ["iogauge", "darshan", "clog2", "tlog"]},
        "notes": {"description": "What was not seen, and how processes ended", "type": "array", "items": {"type": "string"}},
        "errors": {"description": "One for each file that could not be read", "type": "array", "items": {"type": "string"}}
      }
    })");
    schema["properties"]["level"]["enum"] = level_names;
    for (const Described& described : all_tables(job))
        schema["properties"][described.table.name] = schema_of(described);
    // The tables of one view always come together.
    for (const View* view : all_views) {
        std::vector<std::string> names;
        for (const Table& table : view->json_tables(job, {}))
            names.push_back(table.name);
        if (names.size() > 1)
            for (const std::string& name : names)
                schema["dependentRequired"][name] = names;
    }
    return schema.dump(2) + '\n';
}

std::string column_page(const analysis::Job& job) {
    constexpr std::array type_names{"text", "id", "count", "bytes", "seconds", "number", "bytes/s"};
    std::string page = "# Columns\n\n"
                       "Generated from `src/command/views` by `ninja -C build reference`.\n\n"
                       "Each table is a member of [the JSON report](json.md). A view's CSV is the table of its name, "
                       "but `summary` gives\n"
                       "`totals`, or `processes` with `--per-rank`, and `mpi` gives `functions`. A type that ends in "
                       "`?` may be unknown.\n";
    for (const auto& [table, views, conditions] : all_tables(job)) {
        page += fmt::format("\n## {}\n\n{}. Views: {}.\n\n| Column | Type | Meaning |\n|---|---|---|\n", table.name,
                            table.description, fmt::join(views, ", "));
        for (const Column& column : table.columns) {
            const std::string type = column.choices.empty()
                                         ? type_names.at(static_cast<size_t>(column.type))
                                         : fmt::format("\"{}\"", fmt::join(column.choices, "\", \""));
            page += fmt::format("| `{}` | {}{} | {}{} |\n", column.name, type, column.may_be_unknown ? "?" : "",
                                conditions.contains(column.name) ? conditions.at(column.name) : "", column.description);
        }
        if (table.column_pattern)
            page += fmt::format("| Further columns | number? | {} |\n", table.column_pattern->description);
    }
    return page;
}

} // namespace
} // namespace iogauge::report

int main(int argc, char** argv) {
    const std::string_view name = argc == 2 ? argv[1] : "";
    const iogauge::analysis::Job empty;
    if (name != "columns.md" && name != "report.schema.json") {
        std::cerr << "usage: write_reference columns.md|report.schema.json\n";
        return 2;
    }
    std::cout << (name == "columns.md" ? iogauge::report::column_page(empty) : iogauge::report::json_schema(empty));
}
