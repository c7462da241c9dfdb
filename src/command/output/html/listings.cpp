// The data of the page's sortable tables. Rows beyond a table's budget are summed into one, so that totals stay right.
#include "command/output/html/data.hpp"
#include "command/output/html/short_names.hpp"
#include "command/views/sites.hpp"

namespace iogauge::report::html {
namespace {

using analysis::Job;

// Returns the indices of the rows that may be listed, in order of priority. The `leaders` largest rows of each column
// come first, so that sorting the page's table by any column shows the job's largest values, and the table's first rows
// follow.
std::vector<size_t> candidates(const Table& table, size_t leaders, size_t first_rows) {
    using Leader = std::pair<uint64_t, size_t>; // Holds a value and the index of its row.
    std::vector<std::vector<Leader>> largest(table.columns.size());
    size_t rows = 0;
    table.for_each_row([&](const Row& row) {
        for (size_t column = 0; column < row.size(); ++column) {
            if (!table.columns[column].adds_up)
                continue;
            std::vector<Leader>& list = largest[column];
            const Leader leader{row[column].amount(), rows};
            list.insert(std::ranges::upper_bound(list, leader.first, std::greater(), &Leader::first), leader);
            list.resize(std::min(list.size(), leaders));
        }
        ++rows;
    });
    std::vector<size_t> indices;
    for (size_t place = 0; place < leaders; ++place)
        for (const std::vector<Leader>& list : largest)
            if (place < list.size())
                indices.push_back(list[place].second);
    for (size_t index = 0; index < std::min(rows, first_rows); ++index)
        indices.push_back(index);
    return indices;
}

// Writes the rows as the member NAME, and what the scripts need to know of the columns as NAME_columns.
class Listing {
public:
    Listing(std::ostream& out, Table table) : out_(out), table_(std::move(table)), data_(out, table_.name, names()) {}

    void add_rows(SizeBudget budget, size_t leaders = 0) {
        const std::vector<size_t> order = candidates(table_, leaders, budget.rows);
        std::map<size_t, Row> held;
        for (const size_t index : order)
            held[index];
        RowSum further(table_);
        size_t index = 0;
        table_.for_each_row([&](const Row& row) {
            if (const auto place = held.find(index++); place != held.end())
                place->second = row;
            else
                further.add(row);
        });
        for (const size_t next : order) {
            const auto taken = held.extract(next);
            if (taken && data_.is_within(budget))
                add(taken.mapped(), 0);
            else if (taken)
                further.add(taken.mapped());
        }
        add_sum(further, "folded");
    }

    void add_sum(RowSum sum, const char* label) {
        sum.cells.front() = label;
        if (sum.rows != 0)
            add(sum.cells, sum.rows);
    }

    void finish() {
        data_.finish();
        DataTable columns(out_, table_.name + "_columns", {"key", "title", "unit", "noSum"});
        for (const Column& column : table_.columns) {
            const char* unit = column.type == Type::seconds ? "time"
                               : column.type == Type::bytes ? "bytes"
                               : column.type == Type::count ? "count"
                                                            : "";
            columns.row({column.name, column.heading, unit, int64_t{!column.adds_up}});
        }
        columns.finish();
    }

private:
    [[nodiscard]] std::vector<std::string> names() const {
        std::vector<std::string> names = column_names(table_);
        names.emplace_back("folded");
        return names;
    }

    void add(Row row, size_t folded) {
        row.emplace_back(static_cast<int64_t>(folded));
        data_.row(row);
    }

    std::ostream& out_;
    Table table_;
    DataTable data_;
};

void write_listing(std::ostream& out, const Table& table, SizeBudget budget) {
    Listing listing(out, table);
    listing.add_rows(budget);
    listing.finish();
}

void write_files(std::ostream& out, const Job& job, const ViewOptions& options) {
    const std::vector<Pick> columns{{"path", "File"},
                                    {"rank", "Rank", options.per_rank},
                                    {"seconds", "Summed time"},
                                    {"bytes_read", "Read"},
                                    {"bytes_written", "Written"},
                                    {"reads", "Reads"},
                                    {"writes", "Writes"},
                                    {"opens", "Opens"},
                                    {"bytes_mapped", "Mapped"}};
    constexpr size_t leaders = 200;
    Listing listing(out, pick(files_view.table(job, options), columns));
    listing.add_rows(files_budget, leaders);

    const Table all_files = pick(files_view.table(job, {.per_rank = options.per_rank}), columns);
    RowSum filtered(all_files);
    if (options.is_filtered())
        all_files.for_each_row([&](const Row& row) {
            if (!options.selects(row.front().text()))
                filtered.add(row);
        });
    listing.add_sum(filtered, "left out by --include or --exclude");
    listing.finish();
}

// A view without a layout of its own gets a section with its whole table.
void write_other_views(std::ostream& out, const Job& job, const ViewOptions& options) {
    std::vector<Row> sections;
    for (const View* view : all_views) {
        if (view->has_page_layout)
            continue;
        Table table = view->table(job, options);
        table.name = std::string("view_") + view->name;
        write_listing(out, table, other_view_budget);
        sections.push_back({std::string(view->name), table.description});
    }
    DataTable views(out, "views", {"name", "text"});
    for (const Row& section : sections)
        views.row(section);
    views.finish();
}

} // namespace

void write_listing_data(std::ostream& out, const Job& job, const ViewOptions& options) {
    write_files(out, job, options);
    for (const Table& table : mpi_view.json_tables(job, {}))
        if (table.name == "efficiencies")
            write_data(out, table);
    const std::vector<Pick> functions{
        {"function", "Function"},          {"seconds", "Summed time"}, {"seconds_min", "Least on a rank"},
        {"seconds_max", "Most on a rank"}, {"calls", "Calls"},         {"bytes_sent", "Sent"},
        {"bytes_received", "Received"}};
    write_listing(out, pick(mpi_view.table(job, {}), functions), {});
    const std::vector<Pick> sites{
        {"file", "Line"},           {"line"},           {"function", "In function"}, {"operation", "Does"},
        {"seconds", "Summed time"}, {"bytes", "Bytes"}, {"calls", "Calls"},          {"failures", "Failed"}};
    write_listing(out, with_short_names(pick(source_lines_table(job, options), sites)), sites_budget);
    const std::vector<Pick> regions{
        {"name", "State"},        {"rank", "Rank", options.per_rank}, {"seconds", "Time"}, {"self_seconds", "Own time"},
        {"io_seconds", "In I/O"}, {"mpi_seconds", "In MPI"},          {"calls", "Entered"}};
    write_listing(out, pick(regions_view.table(job, options), regions), regions_budget);
    write_other_views(out, job, options);
}

} // namespace iogauge::report::html
