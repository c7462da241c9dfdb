// The processes view, and the table of processes that every JSON report has.
#include "command/analysis/time_spent.hpp"
#include "command/output/text.hpp"
#include "command/views/call_columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::ProcessRow;

struct Step : ProcessRow {
    size_t depth = 0;
    std::string label = {};
};

struct Branch {
    size_t row;
    size_t depth;
};

// Each process comes before its children, which are in the order of their starts.
std::vector<Branch> tree_of(const Job& job) {
    const size_t none = job.processes.size();
    std::vector<std::vector<size_t>> children(none + 1);
    for (size_t row = 0; row < none; ++row)
        children[job.processes[row].parent_row.value_or(none)].push_back(row);
    std::vector<Branch> tree;
    std::vector<Branch> pending;
    const auto add_children = [&](size_t parent, size_t depth) {
        // Ranks start at almost the same moment, and are better kept in their own order.
        std::ranges::stable_sort(children[parent], {}, [&](size_t row) {
            return job.processes[row].called_mpi ? UINT64_MAX : job.processes[row].start.value_or(0);
        });
        for (auto child = children[parent].rbegin(); child != children[parent].rend(); ++child)
            pending.push_back({*child, depth});
    };
    for (add_children(none, 0); !pending.empty();) {
        tree.push_back(pending.back());
        pending.pop_back();
        add_children(tree.back().row, tree.back().depth + 1);
    }
    return tree;
}

TableOf<Step> process_columns(const Job& job) {
    TableOf<Step> table("processes", "A row for each process");
    add_call_columns(table, job, Bounds::withheld);
    table.add("rank", Type::id, "Its MPI rank; other processes are numbered after those", &ProcessRow::rank);
    table.add("pid", Type::id, "Its process id",
              [](const ProcessRow& process) { return known_if(process.pid != 0, process.pid); });
    table.add("host", Type::text, "The node that it ran on", &ProcessRow::host);
    table.add("program", Type::text, "The last program that it ran", &ProcessRow::program);
    add_ending(table);
    table.add("parent", Type::id, "Its parent's process id", [](const ProcessRow& row) { return Cell(row.parent); });
    table.add("command", Type::text, "The command line of that program, of up to 4,000 bytes",
              [](const ProcessRow& row) {
                  return known_if(!row.command.empty(), fmt::format("{}", fmt::join(row.command, " ")));
              });
    Column& start = table.add("start", Type::seconds, "Its start, since the job's",
                              [](const ProcessRow& row) { return seconds(row.start); });
    start.adds_up = false;
    start.sorts_upwards = true;
    table
        .add("elapsed_seconds", Type::seconds, "The time from its start to its end",
             [](const ProcessRow& row) { return seconds(row.elapsed); })
        .adds_up = false;
    table
        .add("peak_memory", Type::bytes, "Its highest resident memory",
             [](const ProcessRow& row) { return Cell(row.use.peak_memory); })
        .adds_up = false;
    add_resource_columns(table);
    const auto unseen = [](Direction direction) {
        return [direction](const ProcessRow& row) { return row.unseen ? (*row.unseen)[direction] : Cell(); };
    };
    table.add("unseen_bytes_read", Type::bytes,
              "Its `rchar`, less what it and its children recorded. Loading is part of this.", unseen(reading));
    table.add("unseen_bytes_written", Type::bytes, "The same for `wchar`", unseen(writing));
    const auto add_time = [&](const char* name, const char* description, uint64_t (*time_of)(const ProcessRow&)) {
        const auto get = [time_of](const ProcessRow& row) { return at_least(Seconds{time_of(row)}, gap_in(row)); };
        table.add(name, Type::seconds, description, get, job.is_timed() && job.has_counts()).bounds = Bounds::withheld;
    };
    add_time("io_seconds", "Summed time in calls on files, without waits for locks",
             [](const ProcessRow& row) { return analysis::file_time(row.totals, row.pipe_time); });
    add_time("pipe_seconds", "Summed time in calls on pipes, sockets and terminals",
             [](const ProcessRow& row) { return row.pipe_time; });
    table.add("depth", Type::id, "How many of the job's processes are its ancestors",
              [](const Step& step) { return static_cast<int64_t>(step.depth); });
    table.add_label(&Step::label);
    return table;
}

std::string label_of(const ProcessRow& process, size_t depth) {
    constexpr size_t longest_command = 80;
    constexpr size_t deepest_indent = 20;
    const std::string command =
        cut_short(process.command.empty() ? process.program : fmt::format("{}", fmt::join(process.command, " ")),
                  longest_command);
    using enum analysis::Fate;
    const bool is_ordinary = process.fate == untold || process.fate == became_launcher ||
                             ((process.fate == exited || process.fate == immediate_exit) && process.code == 0);
    return std::string(2 * std::min(depth, deepest_indent), ' ') + command +
           (is_ordinary ? "" : fmt::format("  ({})", fate_text(process.fate, process.code)));
}

Table table_of(const Job& job, std::vector<Branch> branches, bool is_indented) {
    return process_columns(job).from([&job, branches = std::move(branches), is_indented](const Sink<Step>& take) {
        for (const auto& [row, depth] : branches)
            take({job.processes[row], depth, label_of(job.processes[row], is_indented ? depth : 0)});
    });
}

Table tree_table(const Job& job, const ViewOptions&) {
    return table_of(job, tree_of(job), false);
}

// Keeps the processes that ran longest, and their ancestors.
std::vector<Branch> longest_of(const Job& job, std::vector<Branch> tree, size_t top) {
    std::vector<Branch> longest = tree;
    std::ranges::stable_sort(longest, std::greater(), [&](const Branch& branch) {
        const ProcessRow& process = job.processes[branch.row];
        return process.elapsed.value_or(process.start ? UINT64_MAX : analysis::file_time(process.totals, 0));
    });
    std::vector<bool> is_kept(tree.size(), top == 0);
    for (const Branch& branch : std::span(longest).first(std::min(top, longest.size())))
        for (std::optional<size_t> row = branch.row; row && !is_kept[*row]; row = job.processes[*row].parent_row)
            is_kept[*row] = true;
    std::erase_if(tree, [&](const Branch& branch) { return !is_kept[branch.row]; });
    return tree;
}

void write_processes_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    const bool is_recording = job.has_chosen_level;
    const bool has_ranks = !is_recording || job.processes.size() > 1; // Findings name processes by these numbers.
    const std::vector<Pick> picks{{"start", "start", is_recording},
                                  {"elapsed_seconds", "elapsed", is_recording},
                                  {"cpu_seconds", "CPU", is_recording},
                                  {"io_seconds", "file I/O"},
                                  {"bytes_read", "read"},
                                  {"bytes_written", "written"},
                                  {"peak_memory", "memory", is_recording},
                                  {"rank", "rank", has_ranks},
                                  {"pid", "pid", is_recording},
                                  {"label", "command"}};
    if (!options.sort.empty())
        return write_text(out, options.for_text(tree_table(job, options), picks), options.top);
    const std::vector<Branch> shown = longest_of(job, tree_of(job), options.top);
    write_text(out, pick(table_of(job, shown, true), picks));
    write_left_out(out, job.processes.size() - shown.size());
}

} // namespace

Table processes_table(const Job& job) {
    return process_columns(job).from([&job](const Sink<Step>& take) {
        std::vector<size_t> depths(job.processes.size());
        for (const auto& [row, depth] : tree_of(job))
            depths[row] = depth;
        for (const ProcessRow& process : job.processes)
            take({process, depths[&process - job.processes.data()],
                  process.program + ": " + fate_text(process.fate, process.code)});
    });
}

// Every JSON report has the processes already.
const View processes_view{.name = "processes",
                          .table = tree_table,
                          .tables = [](const Job&, const ViewOptions&) { return std::vector<Table>(); },
                          .write_text = write_processes_text,
                          .has_page_layout = true};

} // namespace iogauge::report
