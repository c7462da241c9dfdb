// Writes one of the page's sortable tables. Rows beyond its budget are summed, so that totals stay right.
#pragma once

#include "command/output/html/data.hpp"

namespace iogauge::report::html {

// Writes the rows as the member NAME, and what the scripts need to know of the columns as NAME_columns.
class Listing {
public:
    Listing(std::ostream& out, Table table);

    // The `leaders` largest rows of each column get their place first, and then the table's first rows.
    void add_rows(SizeBudget budget, size_t leaders = 0);

    enum class Values : uint8_t { own, with_all_below };
    // The table must have a column `depth`, and each row must come before those below it. A listed row has all its
    // ancestors listed, and a row that is left out is summed under the nearest of them that is listed.
    void add_tree(SizeBudget budget, Values values);

    void add_sum(const RowSum& sum, const char* why, std::optional<size_t> above = {});
    void finish();

private:
    void add(Row row, std::optional<size_t> above = {}, size_t folded = 0, const char* why = "");

    std::ostream& out_;
    Table table_;
    DataTable data_;
};

} // namespace iogauge::report::html
