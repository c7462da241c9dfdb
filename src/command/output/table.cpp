#include "command/output/table.hpp"

#include "command/analysis/escape.hpp"
#include "core/base/clock.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace iogauge::report {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

} // namespace

std::string plain_text(const Cell& cell) {
    return std::visit(Overloaded{[](Unknown) { return std::string(); },
                                 [](Seconds time) {
                                     return fmt::format("{}.{:09}", time.ns / ns_per_second, time.ns % ns_per_second);
                                 },
                                 [](const auto& value) { return fmt::format("{}", value); }},
                      cell);
}

nlohmann::ordered_json to_json(const Cell& cell) {
    using Json = nlohmann::ordered_json;
    return std::visit(Overloaded{[](Unknown) { return Json(); },
                                 [](Seconds time) { return Json(static_cast<double>(time.ns) / ns_per_second); },
                                 [](const std::string& text) { return Json(as_utf8(text)); },
                                 [](auto number) { return Json(number); }},
                      cell);
}

TableWriter::TableWriter(std::ostream& out, Format format, std::vector<std::string> columns)
    : out_(out), format_(format), columns_(std::move(columns)) {
    if (format_ == Format::csv)
        out_ << fmt::format("{}\n", fmt::join(columns_, ","));
    else
        out_ << '[';
}

void TableWriter::row(const std::vector<Cell>& cells) {
    if (format_ == Format::csv) {
        std::string line;
        for (const Cell& cell : cells) {
            const auto* text = std::get_if<std::string>(&cell);
            line += text ? for_csv(*text) : plain_text(cell);
            line += &cell == &cells.back() ? '\n' : ',';
        }
        out_ << line;
        return;
    }
    nlohmann::ordered_json::object_t object;
    object.reserve(cells.size());
    for (size_t index = 0; index < cells.size(); ++index)
        object.emplace_back(columns_[index], to_json(cells[index]));
    // In ASCII, so that no control character of Unicode reaches a terminal either.
    out_ << (std::exchange(has_rows_, true) ? ",\n" : "\n")
         << nlohmann::ordered_json(std::move(object)).dump(-1, ' ', true);
}

void TableWriter::finish() {
    if (format_ == Format::json)
        out_ << "\n]";
}

void write_aligned(std::ostream& out, const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths(rows.front().size());
    for (const auto& row : rows)
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    for (const auto& row : rows) {
        for (size_t column = 0; column + 1 < row.size(); ++column)
            out << fmt::format("  {:>{}}", row[column], widths[column]);
        out << (row.back().empty() ? "" : "  ") << row.back() << '\n';
    }
}

} // namespace iogauge::report
