// A table has typed columns, and rows that are made one at a time, so that a million of them need no memory.
#pragma once

#include "command/output/cell.hpp"

#include <functional>
#include <vector>

namespace iogauge::report {

// An `id` is a whole number that names something, such as a rank or a line. A `rate` is in bytes a second.
enum class Type : uint8_t { text, id, count, bytes, seconds, real, rate };

// CSV and JSON cannot mark a number as a lower bound, so each column says whether they write it or leave it unknown.
enum class Bounds : uint8_t { written, written_unless_zero, withheld };

struct Column {
    std::string name;
    Type type = Type::text;
    std::string description = {};
    std::string heading = name;
    std::vector<std::string> choices = {}; // If there are any, a text is always one of them.
    Bounds bounds = Bounds::written;
    bool adds_up = type == Type::count || type == Type::bytes || type == Type::seconds;
    bool is_measured = true; // If the input holds no such values, every cell is `not_measured`.
    bool may_be_unknown = false;
    bool hides_zero = false; // Text leaves a zero blank, so that the rare other values stand out.
    bool sorts_upwards = type == Type::text || type == Type::id; // Other columns put their largest value first.
    bool is_label = false; // A label repeats other columns for people, so CSV and JSON leave it out.

    // Tells whether CSV and JSON give the cell's value.
    [[nodiscard]] bool writes(const Cell& cell) const;
};

using Row = std::vector<Cell>;
template <class Item>
using Sink = std::function<void(const Item&)>;

struct Table {
    std::string name;
    std::string description;
    std::vector<Column> columns = {};
    // This function usually refers to the job, which must therefore outlive the table.
    std::function<void(const Sink<Row>&)> for_each_row = {};
    bool has_one_row = false;
    bool is_object = false; // JSON gives its one row as it is, and not in an array.
    // Describes optional columns that are too many to list. The name is a regular expression.
    std::optional<Column> column_pattern = {};

    [[nodiscard]] bool has(std::string_view column) const;
    // Throws if there is no such column.
    [[nodiscard]] size_t index_of(std::string_view column) const;
    [[nodiscard]] Row only_row() const;
    [[nodiscard]] Row without_unmeasured(Row cells) const;
};

// Declares a table with a row for each `Item`. Each column is stated once, beside the function that gives its value.
template <class Item>
class TableOf {
public:
    TableOf(std::string name, std::string description) : table_{std::move(name), std::move(description)} {}

    // `get` is a function of an item or a pointer to its member. Unless it gives a Cell, the value is always exact.
    template <class Get>
    Column& add(std::string name, Type type, std::string description, Get get) {
        getters_.emplace_back(get);
        table_.columns.push_back({std::move(name), type, std::move(description)});
        table_.columns.back().may_be_unknown = std::is_same_v<std::invoke_result_t<Get, const Item&>, Cell>;
        return table_.columns.back();
    }

    // Adds a column that not every input holds.
    template <class Get>
    Column& add(std::string name, Type type, std::string description, Get get, bool is_measured) {
        Column& column = add(std::move(name), type, std::move(description), get);
        column.is_measured = is_measured;
        column.may_be_unknown = true;
        return column;
    }

    template <class Get>
    void add_label(Get get) {
        add("label", Type::text, "", get).is_label = true;
    }

    // `list` passes each item to its argument. It runs whenever the table is read, and not before.
    [[nodiscard]] Table from(std::function<void(const Sink<Item>&)> list) const {
        Table table = table_;
        table.for_each_row = [declared = *this, list = std::move(list)](const Sink<Row>& take) {
            list([&](const Item& item) { take(declared.row_of(item)); });
        };
        return table;
    }

    // `items` returns a container of items.
    template <class Items>
    [[nodiscard]] Table from_each(Items items) const {
        return from([items](const Sink<Item>& take) {
            for (const Item& item : items())
                take(item);
        });
    }

    // `item` returns the only item.
    template <class Only>
    [[nodiscard]] Table from_one(Only item) const {
        Table table = from([item](const Sink<Item>& take) { take(item()); });
        table.has_one_row = true;
        return table;
    }

private:
    [[nodiscard]] Row row_of(const Item& item) const {
        Row cells;
        cells.reserve(getters_.size());
        for (const auto& get : getters_)
            cells.push_back(get(item));
        return table_.without_unmeasured(std::move(cells));
    }

    Table table_;
    std::vector<std::function<Cell(const Item&)>> getters_;
};

struct Pick {
    std::string name;
    std::string heading = name;
    bool is_wanted = true;
};

// Returns a table of the wanted columns, in that order and under those headings.
Table pick(const Table& table, const std::vector<Pick>& picks);

// Sums the columns that add up.
struct RowSum {
    Row cells;
    size_t rows = 0;

    explicit RowSum(const Table& table);
    void add(const Row& row);
};

} // namespace iogauge::report
