// The files view.
#include "command/analysis/path_kinds.hpp"
#include "command/output/text.hpp"
#include "command/views/file_counters.hpp"
#include "command/views/gaps.hpp"

namespace iogauge::report {
namespace {

using analysis::Cost;
using analysis::FileRow;
using analysis::Job;

struct File {
    const FileRow& row;
    std::optional<FileCounterCells> counters = {};
};

const char* unseen_route(const File& file) {
    return file.row.cost.maybe_io_uring ? "io_uring" : file.row.cost.mapped_bytes != 0 ? "mmap" : "";
}

Table files_table(const Job& job, const ViewOptions& options) {
    TableOf<File> table("files", "A row for each file that the filters select, the costliest first");
    const auto add_transfers = [&](const char* name, Type type, const char* description,
                                   ByDirection<uint64_t> Cost::*amounts, Direction direction) {
        const auto get = [=](const File& file) {
            return at_least((file.row.cost.*amounts)[direction], gap_from_io_uring(file.row.cost.maybe_io_uring));
        };
        table.add(name, type, description, get).bounds = Bounds::written_unless_zero;
    };
    table.add("path", Type::text,
              "The name that was used, made absolute; `..` and links stay. `(pipes)`, `(sockets)` and "
              "`(other descriptors)` stand for files without names.",
              [](const File& file) { return file.row.path; });
    add_transfers("bytes_read", Type::bytes, "Bytes read from the kernel", &Cost::bytes, reading);
    add_transfers("bytes_written", Type::bytes, "Bytes written to the kernel", &Cost::bytes, writing);
    add_transfers("reads", Type::count, "Successful reads that reached the kernel", &Cost::calls, reading);
    add_transfers("writes", Type::count, "Successful writes that reached the kernel", &Cost::calls, writing);
    table.add("opens", Type::count, "Opens by name, of descriptors and streams",
              [](const File& file) { return file.row.cost.opens; });
    table.add(
        "seconds", Type::seconds, "Summed time in transfers, syncs and the file's metadata calls",
        [](const File& file) { return Seconds{file.row.cost.time}; }, job.is_timed());
    table.add(
        "bytes_mapped", Type::bytes, "The size of its mappings",
        [](const File& file) { return file.row.cost.mapped_bytes; }, job.holds.sync_time_and_mappings);
    table.add("unseen", Type::text, "The way in which more bytes may have been moved, if any", unseen_route).choices = {
        "", "mmap", "io_uring"};
    if (options.per_rank)
        table.add("rank", Type::id, "The process", [](const File& file) { return file.row.rank; });
    if (options.counters)
        for (const Event* counter : listed_counters())
            table.add(counter->name, Type::real, counter->description,
                      [counter](const File& file) { return (*file.counters)[*counter]; });

    table.add("mount", Type::text, "The mount point of its file system",
              [&job](const File& file) { return file.row.mount ? job.mounts[*file.row.mount].point : Cell(); });
    Table files = table.from([&job, options](const Sink<File>& take) {
        for (const FileRow& row : job.files) {
            if (!options.selects(row.path))
                continue;
            File file{row};
            if (options.counters)
                file.counters.emplace(row, job.is_timed());
            take(file);
        }
    });
    files.column_pattern = {"^[A-Z][A-Z0-9]*_", Type::real,
                            "With `--counters`: [Darshan's counters](events.md), with times in seconds"};
    return files;
}

// Files that get no row of their own are summed into rows that say so, so that the rows add up to the total.
void write_files_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (!job.holds.io) {
        out << "The input holds no I/O calls.\n";
        return;
    }
    const Table all_files = pick(files_table(job, {.per_rank = options.per_rank}),
                                 {{"seconds", "summed time"},
                                  {"bytes_read", "read"},
                                  {"bytes_written", "written"},
                                  {"reads"},
                                  {"writes"},
                                  {"opens"},
                                  {"bytes_mapped", "mapped", job.totals.mapped_bytes != 0},
                                  {"rank", "rank", options.per_rank},
                                  {"path", "file"}});
    TextTable text(all_files.columns);
    RowSum system(all_files);
    RowSum further(all_files);
    RowSum filtered(all_files);
    RowSum total(all_files);
    all_files.for_each_row([&](const Row& row) {
        const std::string& path = row.back().text();
        total.add(row);
        if (!options.selects(path))
            filtered.add(row);
        else if (options.include.empty() && analysis::is_system_file(path))
            system.add(row);
        else if (text.has_fewer_than(options.top))
            text.add(row);
        else
            further.add(row);
    });
    text.add_folded(further, "more file");
    text.add_folded(system, "system file");
    text.add_folded(filtered, "filtered-out file");
    text.add(total, "total");
    text.write(out);
}

} // namespace

const View files_view{.name = "files", .table = files_table, .write_text = write_files_text, .has_page_layout = true};

} // namespace iogauge::report
