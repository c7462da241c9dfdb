#include "command/output/text.hpp"

#include "command/analysis/escape.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

std::string value_text(Type type, const Cell& cell) {
    switch (type) {
    case Type::count:
        return human_count(cell.amount());
    case Type::bytes:
        return human_bytes(cell.amount());
    case Type::rate:
        return human_bytes(cell.amount()) + "/s";
    case Type::seconds:
        return human_time(cell.amount());
    case Type::real:
        // fmt 9 writes every digit of a long double that rounds to 0.
        return fmt::format("{:.2f}", static_cast<double>(cell.number().value_or(0)));
    default:
        return for_terminal(plain_text(cell));
    }
}

} // namespace

std::string human_text(const Column& column, const Cell& cell) {
    switch (cell.certainty) {
    case Certainty::exact:
        return column.hides_zero && cell.amount() == 0 ? "" : value_text(column.type, cell);
    case Certainty::estimate:
        return "~" + value_text(column.type, cell);
    case Certainty::lower_bound:
        if (column.bounds == Bounds::written_unless_zero && cell.amount() == 0)
            return "unknown";
        return ">=" + value_text(column.type, cell);
    case Certainty::not_measured:
        return "-";
    case Certainty::not_applicable:
        return "";
    default:
        return column.type == Type::id ? "-" : "unknown";
    }
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
    for (const Column& column : columns_)
        rows_.front().push_back(column.heading);
}

void TextTable::add(const Row& row) {
    std::vector<std::string>& texts = rows_.emplace_back();
    for (size_t index = 0; index < columns_.size(); ++index)
        texts.push_back(human_text(columns_[index], row[index]));
}

void TextTable::add(const RowSum& sum, const std::string& label) {
    add(sum.cells);
    rows_.back().back() = label;
}

void TextTable::add_folded(const RowSum& sum, const std::string& noun) {
    if (sum.rows != 0)
        add(sum, "(" + counted(sum.rows, noun) + ")");
}

std::vector<std::string> TextTable::lines() const {
    const size_t padded = columns_.size() - (columns_.back().type == Type::text ? 1 : 0);
    std::vector<size_t> widths(padded);
    for (const auto& row : rows_)
        for (size_t column = 0; column < padded; ++column)
            widths[column] = std::max(widths[column], row[column].size());
    std::vector<std::string> lines;
    for (const auto& row : rows_) {
        std::string& line = lines.emplace_back();
        for (size_t column = 0; column < padded; ++column)
            line += fmt::format("  {:>{}}", row[column], widths[column]);
        if (padded < row.size() && !row.back().empty())
            line += "  " + row.back();
        else
            line.erase(line.find_last_not_of(' ') + 1);
    }
    return lines;
}

void TextTable::write(std::ostream& out) const {
    for (const std::string& line : lines())
        out << line << '\n';
}

TextTable first_rows(const Table& table, size_t top) {
    TextTable text(table.columns);
    table.for_each_row([&](const Row& row) {
        if (text.has_fewer_than(top))
            text.add(row);
        else
            ++text.left_out;
    });
    return text;
}

void write_text(std::ostream& out, const Table& table, size_t top) {
    const TextTable text = first_rows(table, top);
    text.write(out);
    write_left_out(out, text.left_out);
}

void write_left_out(std::ostream& out, size_t rows) {
    if (rows != 0)
        out << "  (" << human_count(rows) << " more; --top 0 shows all)\n";
}

std::string cut_short(const std::string& text, size_t longest) {
    if (text.size() <= longest)
        return text;
    // The cut must not split a character, whose further bytes all start with the bits 10.
    size_t end = longest;
    while (end > longest - 4 && (text[end] & 0xc0) == 0x80)
        --end;
    return text.substr(0, end) + "...";
}

} // namespace iogauge::report
