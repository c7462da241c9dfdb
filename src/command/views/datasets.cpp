// The datasets view.
#include "command/output/text.hpp"
#include "command/views/view.hpp"

namespace iogauge::report {
namespace {

using analysis::DatasetRow;
using analysis::Job;

Table datasets_table(const Job& job, const ViewOptions& options) {
    TableOf<DatasetRow> table("datasets", "A row for each HDF5 dataset and NetCDF variable, the costliest first");
    const auto add_pair = [&](const char* of_reads, const char* of_writes, Type type, const std::string& description,
                              auto get) {
        for (const Direction direction : directions) {
            std::string text = description;
            text.replace(text.find("{}"), 2, direction == reading ? "read" : "wrote");
            table.add(direction == reading ? of_reads : of_writes, type, text,
                      [=](const DatasetRow& row) { return get(row, row.counters.transfers[direction]); });
        }
    };
    table.add("path", Type::text, "Its file", &DatasetRow::path);
    table.add("dataset", Type::text,
              "Its name. `(whole file)` has the flushes, waits and closes that name no variable.", &DatasetRow::name);
    add_pair("reads", "writes", Type::count, "The successful calls that {}",
             [](const DatasetRow&, const DatasetTransfers& side) { return side.calls; });
    add_pair("bytes_read", "bytes_written", Type::bytes, "The bytes that the program {}, as they are in memory",
             [](const DatasetRow&, const DatasetTransfers& side) { return side.bytes; });
    add_pair("file_bytes_read", "file_bytes_written", Type::bytes, "The bytes that the system calls beneath {}",
             [](const DatasetRow& row, const DatasetTransfers& side) {
                 return known_if(row.knows_beneath, side.file_bytes);
             });
    table.add(
        "seconds", Type::seconds, "Summed time in its reads, writes, flushes and closes",
        [](const DatasetRow& row) { return Seconds{row.time()}; }, job.is_timed());
    table.add("chunk", Type::text, "The shape of its chunks, such as `1x180x360`", [](const DatasetRow& row) {
        return row.layout.is_known != 0 ? applicable_if(row.layout.chunk_shape[0] != 0, row.chunk_text())
                                        : known_if(false, std::string());
    });
    table.add("filters", Type::text, "Its filters in order, such as `shuffle+deflate`", [](const DatasetRow& row) {
        return row.layout.is_known != 0 && row.knows_beneath
                   ? applicable_if(row.layout.filters[0] != 0, row.filters_text())
                   : known_if(false, std::string());
    });
    table.add(
        "library_seconds", Type::seconds, "The part of `seconds` outside system calls and MPI, such as decompression",
        [](const DatasetRow& row) { return known_if(row.knows_beneath, Seconds{row.library_time()}); }, job.is_timed());
    table.add("library", Type::text, "`HDF5`, `NetCDF` or `PnetCDF`: the one that the program called",
              [](const DatasetRow& row) { return std::string(analysis::name_of(row.library)); });
    if (options.per_rank)
        table.add("rank", Type::id, "The rank; -1 for all ranks of a Darshan log",
                  [](const DatasetRow& row) { return int64_t{row.rank}; });
    return table.from([&job, options](const Sink<DatasetRow>& take) {
        for (const DatasetRow& row : job.datasets)
            if (options.selects(row.path))
                take(row);
    });
}

void write_datasets_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (job.datasets.empty()) {
        out << (job.holds.datasets ? "No calls on HDF5 datasets or NetCDF variables were seen.\n"
                                   : "The input holds no calls on HDF5 datasets or NetCDF variables.\n");
        return;
    }
    write_text(out,
               options.for_text(datasets_table(job, options), {{"seconds", "summed time"},
                                                               {"library_seconds", "in library"},
                                                               {"reads"},
                                                               {"bytes_read", "asked"},
                                                               {"file_bytes_read", "from file"},
                                                               {"writes"},
                                                               {"bytes_written", "given"},
                                                               {"file_bytes_written", "to file"},
                                                               {"rank", "rank", options.per_rank},
                                                               {"chunk"},
                                                               {"filters"},
                                                               {"dataset"},
                                                               {"path", "file"}}),
               options.top);
}

} // namespace

const View datasets_view{.name = "datasets", .table = datasets_table, .write_text = write_datasets_text};

} // namespace iogauge::report
