// What the page's scripts are given: named tables, as JSON that is safe inside a script element.
#pragma once

#include "command/views/files.hpp"

#include <sstream>

namespace iogauge::report::html {

// Writes one member of the data's object. page/data.js describes them all.
class DataTable {
public:
    DataTable(std::ostream& out, std::string_view name, std::vector<std::string> columns);
    // Unsigned numbers are written as strings, since JavaScript would round them. Long texts lose their middles.
    void row(std::vector<Cell> cells);
    void finish();

    [[nodiscard]] size_t rows() const { return rows_; }
    [[nodiscard]] size_t bytes() const { return bytes_; }

private:
    void pass_on();

    std::ostream& out_;
    std::ostringstream pending_;
    TableWriter writer_;
    size_t rows_ = 0;
    size_t bytes_ = 0;
};

// How much of the page one table may take. With the charts and D3, these add up to less than 5 MB.
struct Room {
    size_t rows;
    size_t bytes;

    [[nodiscard]] bool is_left_in(const DataTable& table) const { return table.rows() < rows && table.bytes() < bytes; }
};
inline constexpr Room room_for_files{5000, 2'000'000};
inline constexpr Room room_for_sites{1000, 500'000};
inline constexpr Room room_for_regions{1000, 300'000};
inline constexpr Room room_for_findings{30, 150'000};
inline constexpr Room room_for_notes{50, 100'000};
inline constexpr Room room_for_labels{20, 20'000};
inline constexpr int64_t most_chart_rows = 64;

Cell known(std::optional<uint64_t> value);
Cell time_cell(const analysis::Job& job, uint64_t ns);

// Reads, writes, metadata and syncs, as the summary has them.
struct Operation {
    const char* name;
    uint64_t calls;
    std::optional<uint64_t> bytes;
    uint64_t time;
};
std::array<Operation, 4> operations_of(const Totals& totals);

void write_chart_data(std::ostream& out, const analysis::Job& job);
void write_listing_data(std::ostream& out, const analysis::Job& job, const FilesOptions& options);

} // namespace iogauge::report::html
