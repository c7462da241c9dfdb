#include "command/output/html/data.hpp"

#include "command/output/json.hpp"

namespace iogauge::report::html {
namespace {

void shorten(std::string& text) {
    constexpr size_t kept_at_each_end = 500;
    constexpr std::string_view gap = " […] ";
    if (text.size() <= 2 * kept_at_each_end + gap.size())
        return;
    const auto start_of_character = [&](size_t at) {
        for (int steps = 0; steps < 3 && (text[at] & 0xc0) == 0x80; ++steps)
            --at;
        return at;
    };
    const size_t first = start_of_character(kept_at_each_end);
    text.replace(first, start_of_character(text.size() - kept_at_each_end) - first, gap);
}

// Returns the name of the field that lists a row's cells of this certainty, or null if their values say it all.
const char* list_for(Certainty certainty) {
    switch (certainty) {
    case Certainty::estimate:
        return "about";
    case Certainty::lower_bound:
        return "at_least";
    case Certainty::not_applicable:
        return "blank";
    default:
        return nullptr;
    }
}

} // namespace

DataTable::DataTable(std::ostream& out, std::string_view name, std::vector<std::string> columns)
    : out_(out), columns_(std::move(columns)) {
    out_ << ",\n\"" << name << "\":[";
}

void DataTable::row(const Row& cells) {
    JsonFields fields;
    std::map<std::string, std::string> lists;
    for (const Cell& cell : cells) {
        if (const char* list = list_for(cell.certainty))
            lists[list] += columns_[fields.size()] + ' ';
        Cell::Value& value = fields.emplace_back(columns_[fields.size()], cell.value).second;
        if (auto* text = std::get_if<std::string>(&value))
            shorten(*text);
        else if (std::holds_alternative<uint64_t>(value) || std::holds_alternative<Seconds>(value))
            value = std::to_string(cell.amount());
    }
    fields.insert(fields.end(), lists.begin(), lists.end());
    std::string safe = rows_++ == 0 ? "\n" : ",\n";
    // Only a `<` can end a script element or change how it is parsed, and JSON has it only inside strings.
    for (const char byte : json_object(fields)) {
        if (byte == '<')
            safe += "\\u003c";
        else
            safe += byte;
    }
    bytes_ += safe.size();
    out_ << safe;
}

void DataTable::finish() {
    out_ << "\n]";
}

std::vector<std::string> column_names(const Table& table) {
    std::vector<std::string> names(table.columns.size());
    std::ranges::transform(table.columns, names.begin(), &Column::name);
    return names;
}

void write_data(std::ostream& out, const Table& table, SizeBudget budget) {
    DataTable data(out, table.name, column_names(table));
    table.for_each_row([&](const Row& row) {
        if (data.is_within(budget))
            data.row(row);
    });
    data.finish();
}

void write_record(std::ostream& out, std::string_view name, const std::vector<std::pair<std::string, Cell>>& fields) {
    std::vector<std::string> names;
    Row cells;
    for (const auto& [field, cell] : fields) {
        names.push_back(field);
        cells.push_back(cell);
    }
    DataTable data(out, name, std::move(names));
    data.row(cells);
    data.finish();
}

} // namespace iogauge::report::html
