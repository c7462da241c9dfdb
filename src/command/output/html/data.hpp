// What the page's scripts are given: named tables, as JSON that is safe inside a script element.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report::html {

// Limits how much of the page one table may take. With the charts and D3, the budgets add up to less than 5 MB.
struct SizeBudget {
    size_t rows = SIZE_MAX;
    size_t bytes = SIZE_MAX;
};
inline constexpr SizeBudget files_budget{5000, 1'500'000};
inline constexpr SizeBudget folders_budget{1000, 250'000};
inline constexpr SizeBudget file_systems_budget{100, 50'000};
inline constexpr SizeBudget processes_budget{500, 250'000};
inline constexpr SizeBudget sites_budget{1000, 500'000};
inline constexpr SizeBudget regions_budget{1000, 300'000};
inline constexpr SizeBudget other_view_budget{500, 100'000};
inline constexpr SizeBudget many_jobs_budget{2000, 800'000};
inline constexpr SizeBudget findings_budget{30, 150'000};
inline constexpr SizeBudget notes_budget{50, 100'000};
inline constexpr SizeBudget labels_budget{20, 20'000};
inline constexpr int64_t most_chart_rows = 64;
inline constexpr size_t most_chart_file_systems = 5;

// Writes one member of the data's object. page/data.js describes them all.
class DataTable {
public:
    DataTable(std::ostream& out, std::string_view name, std::vector<std::string> columns);
    // Counts and nanoseconds are written as strings, since JavaScript would round them. Long texts lose their middles.
    // A row may end before its last columns.
    // The fields `at_least`, `about` and `blank` name the cells that are lower bounds, estimates and not applicable.
    void row(const Row& cells);
    void finish();

    [[nodiscard]] size_t rows() const { return rows_; }
    [[nodiscard]] bool is_within(SizeBudget budget) const { return rows_ < budget.rows && bytes_ < budget.bytes; }

private:
    std::ostream& out_;
    std::vector<std::string> columns_;
    size_t rows_ = 0;
    size_t bytes_ = 0;
};

std::vector<std::string> column_names(const Table& table);
// Writes as many of the table's rows as the budget allows.
void write_data(std::ostream& out, const Table& table, SizeBudget budget = {});
// Writes a table of one row.
void write_record(std::ostream& out, std::string_view name, const std::vector<std::pair<std::string, Cell>>& fields);

void write_chart_data(std::ostream& out, const analysis::Job& job);
void write_listing_data(std::ostream& out, const analysis::Job& job, const ViewOptions& options);

} // namespace iogauge::report::html
