// The files view.
#include "command/analysis/path_kinds.hpp"
#include "command/output/text.hpp"
#include "command/views/cost_columns.hpp"
#include "command/views/file_counters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::report {
namespace {

using analysis::FileRow;
using analysis::Job;

struct File {
    const FileRow& row;
    bool is_for_text = false;
    std::optional<FileCounterCells> counters = {};

    [[nodiscard]] const analysis::Cost& cost() const { return row.cost; }
    [[nodiscard]] const char* gap() const {
        return is_for_text && !analysis::is_system_file(row.path) ? gap_from_mapping(row.cost) : nullptr;
    }
};

const char* unseen_route(const File& file) {
    return file.row.cost.maybe_io_uring ? "io_uring" : file.row.cost.mapped_bytes != 0 ? "mmap" : "";
}

// Returns a text such as "sort[812], gzip[815] and 3 more".
std::string steps_text(const Job& job, const FileRow& row, Direction direction) {
    constexpr size_t most_listed = 4;
    std::vector<std::string> names;
    size_t count = 0;
    std::optional<uint32_t> last;
    for (const auto& [index, way] : row.steps) {
        if (way != direction || std::exchange(last, index) == index || ++count > most_listed)
            continue;
        const analysis::ProcessRow& process = job.processes[index];
        names.push_back(fmt::format("{}[{}]", process.program.substr(process.program.rfind('/') + 1), process.pid));
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       count > most_listed ? fmt::format(" and {} more", human_count(count - most_listed)) : "");
}

std::string label_of(const Job& job, const FileRow& row) {
    std::string label = row.path + (row.final_path.empty() ? "" : " -> " + row.final_path);
    if (!row.final_paths.empty())
        label +=
            fmt::format(" -> {}{}{}", row.final_paths.front(),
                        row.final_paths.size() > 1 ? " and " + counted(row.final_paths.size() - 1, "other name") : "",
                        row.final_path_is_unknown ? "" : ", and was used again");
    for (const Direction direction : {writing, reading})
        if (const std::string steps = steps_text(job, row, direction); !steps.empty())
            label += fmt::format("  {} by {}", direction == writing ? "written" : "read", steps);
    return label;
}

TableOf<File> file_columns(const Job& job, const ViewOptions& options) {
    TableOf<File> table("files", "A row for each file that the filters select, the costliest first");
    CostColumns costs(table, job);
    table.add("path", Type::text,
              "The name that was used, made absolute; `..` and links stay. `(pipes)`, `(sockets)` and "
              "`(other descriptors)` stand for files without names.",
              [](const File& file) { return file.row.path; });
    costs.add_transfers("Successful");
    costs.add_opens();
    costs.add_seconds();
    costs.add_bytes_mapped();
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
    table.add("final_path", Type::text, "Its name after the job's renames, which is `path` if there were none",
              [](const File& file) { return known_if(!file.row.final_path_is_unknown, file.row.last_name()); });
    costs.add_metadata_calls();
    add_bandwidth_columns(table, job, [](const File& file) {
        return file.row.kind < FileKind::pipe ? analysis::Bandwidth{file.row.cost.bytes, file.row.busy_time}
                                              : analysis::Bandwidth{};
    });
    add_mapping_columns(table, job, &File::cost);
    for (const Direction direction : options.steps ? std::vector{writing, reading} : std::vector<Direction>())
        table.add(
            direction == writing ? "written_by" : "read_by", Type::text,
            direction == writing ? "The first four processes that wrote it, each as `PROGRAM[PID]`"
                                 : "The same for those that read or mapped it",
            [&job, direction](const File& file) { return steps_text(job, file.row, direction); }, job.has_chosen_level);
    return table;
}

Table files_table(const Job& job, const ViewOptions& options) {
    Table files = file_columns(job, options).from([&job, options](const Sink<File>& take) {
        for (const FileRow& row : job.files) {
            if (!options.selects(row))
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

enum class Group : uint8_t { listed, waited_on, interpreter, system, filtered };

Group group_of(const Job& job, const FileRow& row, const ViewOptions& options) {
    if (!options.selects(row))
        return Group::filtered;
    if (is_waited_on(job, row) && options.sort.empty())
        return Group::waited_on;
    if (!options.include.empty())
        return Group::listed;
    return analysis::interpreter_of(row.path)   ? Group::interpreter
           : analysis::is_system_file(row.path) ? Group::system
                                                : Group::listed;
}

Table text_table(const Job& job, const ViewOptions& options, Group group) {
    TableOf<File> table = file_columns(job, {.per_rank = options.per_rank, .steps = options.steps});
    table.add_label(
        [&job, group](const File& file) { return group <= Group::waited_on ? label_of(job, file.row) : ""; });
    std::vector<Pick> picks = cost_picks(job);
    picks.insert(picks.end(), {{"rank", "rank", options.per_rank}, {"label", "file"}});
    const auto list = [&job, options, group](const Sink<File>& take) {
        for (const FileRow& row : job.files)
            if (group_of(job, row, options) == group)
                take({row, true});
    };
    return options.for_text(table.from(list), picks);
}

// Files that get no row of their own are summed into rows that say so, so that the rows add up to the total.
void write_files_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (!job.holds.io) {
        out << "The input holds no I/O calls.\n";
        return;
    }
    const Table listed = text_table(job, options, Group::listed);
    TextTable text(listed.columns);
    RowSum total(listed);
    const auto list = [&](const Table& table, const char* noun) {
        RowSum further(listed);
        size_t rows = 0;
        table.for_each_row([&](const Row& row) {
            total.add(row);
            if (options.top == 0 || ++rows <= options.top)
                text.add(row);
            else
                further.add(row);
        });
        text.add_folded(further, noun);
    };
    list(listed, "more file");
    const auto fold = [&](Group group, const char* noun) {
        RowSum sum(listed);
        text_table(job, options, group).for_each_row([&](const Row& row) {
            sum.add(row);
            total.add(row);
        });
        text.add_folded(sum, noun);
    };
    fold(Group::interpreter, "interpreter file");
    fold(Group::system, "system file");
    list(text_table(job, options, Group::waited_on), "more named pipe");
    if (options.is_filtered()) {
        RowSum subtotal = total;
        const bool lacks_names = std::ranges::count(job.files, recording::other_files, &FileRow::path) != 0;
        for (Cell& cell : subtotal.cells)
            cell = at_least(cell, lacks_names ? "some files have no name" : nullptr);
        text.add(subtotal, "subtotal of " + counted(total.rows, "selected file") +
                               (lacks_names ? "; --view folders has those without a name too" : ""));
    }
    fold(Group::filtered, "filtered-out file");
    text.add(total, "total");
    text.write(out);
}

} // namespace

const View files_view{.name = "files", .table = files_table, .write_text = write_files_text, .has_page_layout = true};

} // namespace iogauge::report
