// Writes tables for people: rounded, with units, and in aligned columns.
#pragma once

#include "command/analysis/human.hpp"
#include "command/output/table.hpp"

#include <ostream>

namespace iogauge::report {

using analysis::counted;
using analysis::human_bytes;
using analysis::human_count;
using analysis::human_time;

std::string human_text(const Column& column, const Cell& cell);

// Collects the rows that are to be shown. A last column of text is aligned to the left, and all others to the right.
class TextTable {
public:
    size_t left_out = 0; // Counts the rows that `first_rows` did not add.

    explicit TextTable(std::vector<Column> columns);
    void add(const Row& row);
    // Puts the label in the last column.
    void add(const RowSum& sum, const std::string& label);
    // Adds a row that says how many rows it sums, as in "(3 more files)", unless it sums none.
    void add_folded(const RowSum& sum, const std::string& noun);

    // Tells whether another row fits under a limit of `top` rows, where 0 is no limit.
    [[nodiscard]] bool has_fewer_than(size_t top) const { return top == 0 || rows_.size() <= top; }
    [[nodiscard]] std::vector<std::string> lines() const;
    void write(std::ostream& out) const;

private:
    std::vector<Column> columns_;
    std::vector<std::vector<std::string>> rows_; // The first holds the headings.
};

// Takes the first `top` rows, or all if it is 0.
TextTable first_rows(const Table& table, size_t top);
// Writes those rows, and says how many more there are.
void write_text(std::ostream& out, const Table& table, size_t top = 0);
void write_left_out(std::ostream& out, size_t rows);

// Cuts a long text, and ends it in three dots.
std::string cut_short(const std::string& text, size_t longest);

} // namespace iogauge::report
