#include "command/output/table.hpp"

#include <algorithm>
#include <stdexcept>

namespace iogauge::report {

bool Column::writes(const Cell& cell) const {
    if (cell.certainty != Certainty::lower_bound)
        return cell.is_known();
    return bounds == Bounds::written || (bounds == Bounds::written_unless_zero && cell.amount() != 0);
}

bool Table::has(std::string_view column) const {
    return std::ranges::find(columns, column, &Column::name) != columns.end();
}

size_t Table::index_of(std::string_view column) const {
    if (!has(column))
        throw std::logic_error("the table " + name + " has no column " + std::string(column));
    return std::ranges::find(columns, column, &Column::name) - columns.begin();
}

Row Table::only_row() const {
    Row only;
    for_each_row([&](const Row& row) { only = row; });
    return only;
}

Row Table::without_unmeasured(Row cells) const {
    for (size_t index = 0; index < columns.size(); ++index) {
        if (columns[index].is_measured)
            continue;
        cells[index].value = {};
        cells[index].certainty = std::max(cells[index].certainty, Certainty::not_measured);
    }
    return cells;
}

Table pick(const Table& table, const std::vector<Pick>& picks) {
    Table picked{table.name, table.description};
    std::vector<size_t> indices;
    for (const auto& [name, heading, is_wanted] : picks) {
        if (!is_wanted)
            continue;
        indices.push_back(table.index_of(name));
        picked.columns.emplace_back(table.columns[indices.back()]).heading = heading;
    }
    picked.for_each_row = [for_each_row = table.for_each_row, indices](const Sink<Row>& take) {
        Row cells(indices.size());
        for_each_row([&](const Row& row) {
            std::ranges::transform(indices, cells.begin(), [&](size_t index) { return row[index]; });
            take(cells);
        });
    };
    return picked;
}

RowSum::RowSum(const Table& table) {
    for (const Column& column : table.columns) {
        if (!column.adds_up)
            cells.push_back(applicable_if(false, {}));
        else if (column.type == Type::seconds)
            cells.emplace_back(Seconds{0});
        else
            cells.emplace_back(uint64_t{0});
    }
    cells = table.without_unmeasured(std::move(cells));
}

void RowSum::add(const Row& row) {
    for (size_t index = 0; index < cells.size(); ++index)
        cells[index] += row[index];
    ++rows;
}

} // namespace iogauge::report
