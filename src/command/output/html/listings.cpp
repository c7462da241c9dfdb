// Chooses the columns of the page's sortable tables.
#include "command/output/html/listing.hpp"
#include "command/output/html/lower_bounds.hpp"
#include "command/output/html/short_names.hpp"
#include "command/views/sites.hpp"
#include "command/views/summary.hpp"

namespace iogauge::report::html {
namespace {

using analysis::Job;

void write_listing(std::ostream& out, const Table& table, SizeBudget budget) {
    Listing listing(out, table);
    listing.add_rows(budget);
    listing.finish();
}

// Files and file systems have these columns in common.
std::vector<Pick> around_traffic(std::vector<Pick> before, std::initializer_list<Pick> after) {
    before.insert(before.end(), {{"seconds", "Summed time"},
                                 {"bytes_read", "Read"},
                                 {"read_bytes_per_second", "Read at"},
                                 {"bytes_written", "Written"},
                                 {"write_bytes_per_second", "Written at"},
                                 {"reads", "Reads"},
                                 {"writes", "Writes"}});
    before.insert(before.end(), after);
    return before;
}

// Most files are never renamed, and their names would take twice the room.
Table without_repeated_names(Table files) {
    files.for_each_row = [all = files.for_each_row, path = files.index_of("path"),
                          final_path = files.index_of("final_path")](const Sink<Row>& take) {
        all([&](Row row) {
            if (row[final_path].is_known() && row[final_path].text() == row[path].text())
                row[final_path] = Cell();
            take(row);
        });
    };
    return files;
}

void write_files(std::ostream& out, const Job& job, const ViewOptions& options, const LowerBounds& bounds) {
    const std::vector<Pick> columns =
        around_traffic({{"path", "File"}, {"rank", "Rank", options.per_rank}},
                       {{"opens", "Opens"},
                        {"bytes_mapped", "Mapped"},
                        {"bytes_brought_in", "Brought in", job.totals.mapped_bytes != 0 && job.holds.brought_in},
                        {"fault_seconds", "In faults", job.holds.faults},
                        {"final_path"}});
    constexpr size_t leaders = 200;
    Listing listing(out, without_repeated_names(pick(bounds.of_files(files_view.table(job, options)), columns)));
    listing.add_rows(files_budget, leaders);

    const Table all_files = pick(bounds.of_files(files_view.table(job, options.unfiltered())), columns);
    RowSum filtered(all_files);
    if (options.is_filtered())
        all_files.for_each_row([&, file = job.files.begin()](const Row& row) mutable {
            if (!options.selects(*file++))
                filtered.add(row);
        });
    listing.add_sum(filtered, "left out by --include or --exclude");
    listing.finish();
}

void write_folders(std::ostream& out, const Job& job, const ViewOptions& options, const LowerBounds& bounds) {
    Table folders = pick(bounds.of_folders(folders_view.table(job, options)), {{"path", "Folder"},
                                                                               {"seconds", "Summed time"},
                                                                               {"bytes_read", "Read"},
                                                                               {"bytes_written", "Written"},
                                                                               {"reads", "Reads"},
                                                                               {"writes", "Writes"},
                                                                               {"metadata_calls", "Metadata"},
                                                                               {"files", "Files"},
                                                                               {"depth"}});
    // The page adds up only folders that lie side by side.
    for (Column& column : folders.columns)
        column.adds_up = column.type != Type::text && column.type != Type::id;
    Listing listing(out, folders);
    listing.add_tree(folders_budget, Listing::Values::with_all_below);
    listing.finish();
}

void write_file_systems(std::ostream& out, const Job& job, const LowerBounds& bounds) {
    const std::vector<Pick> columns = around_traffic({{"mount", "Mount"}, {"type"}}, {{"metadata_calls", "Metadata"}});
    write_listing(out, pick(bounds.of_file_systems(filesystems_view.table(job, {})), columns), file_systems_budget);
}

void write_processes(std::ostream& out, const Job& job, const LowerBounds& bounds) {
    const std::vector<Pick> columns{{"command", "Command"},
                                    {"start", "Start"},
                                    {"elapsed_seconds", "Elapsed"},
                                    {"cpu_seconds", "CPU"},
                                    {"io_seconds", "File I/O"},
                                    {"bytes_read", "Read"},
                                    {"bytes_written", "Written"},
                                    {"peak_memory", "Memory"},
                                    {"program"},
                                    {"rank"},
                                    {"pid"},
                                    {"ending"},
                                    {"depth"}};
    Listing listing(out, pick(bounds.of_processes(processes_view.table(job, {})), columns));
    listing.add_tree(processes_budget, Listing::Values::own);
    listing.finish();
}

void write_operations(std::ostream& out, const Job& job, const LowerBounds& bounds) {
    const std::vector<Pick> columns{
        {"operation", "Operation"}, {"seconds", "Summed time"}, {"pipe_seconds", "On pipes"},
        {"calls", "Calls"},         {"failures", "Failed"},     {"bytes", "Bytes"},
        {"p50_seconds", "Median"},  {"p99_seconds", "99%"},     {"max_seconds", "Longest"}};
    write_listing(out, pick(bounds.of_operations(operations_view.table(job, {})), columns), {});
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
    const LowerBounds bounds(job);
    write_data(out, bounds.of_totals(totals_table(job)));
    write_files(out, job, options, bounds);
    write_folders(out, job, options, bounds);
    write_file_systems(out, job, bounds);
    write_processes(out, job, bounds);
    write_operations(out, job, bounds);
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
