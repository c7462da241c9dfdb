#include "command/views/summary.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/findings/findings.hpp"
#include "command/output/text.hpp"
#include "command/views/gaps.hpp"
#include "command/views/notes.hpp"
#include "command/views/overviews.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::ProcessRow;

enum OperationIndex : uint8_t { reads, writes, metadata, syncs };

const char* gap_in(const Job& job) {
    return gap_in_io(job);
}

const char* gap_in(const ProcessRow& process) {
    return process.lacks_shared_files ? "its share of the files that all ranks used is unknown" : nullptr;
}

// Adds the columns that the whole job and a single process have in common.
template <class Item>
void add_call_columns(TableOf<Item>& table, const Job& job, Bounds bounds) {
    const auto add = [&](const char* name, Type type, const char* description,
                         const std::function<Cell(const Totals&)>& of_totals, bool is_measured = true) {
        const auto get = [of_totals](const Item& item) { return at_least(of_totals(item.totals), gap_in(item)); };
        table.add(name, type, description, get, job.has_counts() && is_measured).bounds = bounds;
    };
    const auto bytes = [](OperationIndex index) {
        return [index](const Totals& totals) { return operations_of(totals)[index].bytes; };
    };
    const auto calls = [](OperationIndex index) {
        return [index](const Totals& totals) { return operations_of(totals)[index].calls; };
    };
    const auto time = [&job](OperationIndex index) {
        return [&job, index](const Totals& totals) {
            return known_if(index != syncs || job.holds.time_of(totals.syncs),
                            seconds(operations_of(totals)[index].time));
        };
    };
    add("bytes_read", Type::bytes, "Bytes read from the kernel", bytes(reads));
    add("bytes_written", Type::bytes, "Bytes written to the kernel", bytes(writes));
    add("reads", Type::count, "Reads that reached the kernel, failed ones included", calls(reads));
    add("writes", Type::count, "Writes that reached the kernel, failed ones included", calls(writes));
    add("metadata_calls", Type::count, "All other measured calls but syncs and waits", calls(metadata));
    add("syncs", Type::count, "Calls such as `fsync`", calls(syncs));
    add("read_seconds", Type::seconds, "Summed time in reads", time(reads), job.is_timed());
    add("write_seconds", Type::seconds, "Summed time in writes", time(writes), job.is_timed());
    add("metadata_seconds", Type::seconds, "Summed time in metadata calls", time(metadata), job.is_timed());
    add("sync_seconds", Type::seconds, "Summed time in syncs", time(syncs), job.is_timed());
    add("bytes_mapped", Type::bytes, "The size of the file mappings that were made", &Totals::mapped_bytes,
        job.holds.sync_time_and_mappings);
}

template <class Item>
void add_ending(TableOf<Item>& table) {
    table.add("ending", Type::text, "How it ended, in words",
              [](const Item& item) { return fate_text(item.fate, item.code); });
}

template <class Item>
void add_resource_columns(TableOf<Item>& table) {
    const auto storage = [](Direction direction) {
        return [direction](const Item& item) { return Cell(item.use.storage_bytes[direction]); };
    };
    table.add("cpu_seconds", Type::seconds, "Processor time, in the program and in the kernel",
              [](const Item& item) { return seconds(item.use.cpu_time); });
    table.add("major_faults", Type::count, "Page faults that had to wait for storage",
              [](const Item& item) { return Cell(item.use.major_faults); });
    table.add("storage_bytes_read", Type::bytes,
              "Bytes that came from storage and not from the cache, read-ahead included. Unknown after reading from a "
              "file system that does not count them.",
              storage(reading));
    table.add("storage_bytes_written", Type::bytes,
              "Bytes that were sent to storage, or left in the cache to be sent. Likewise.", storage(writing));
}

void write_operations(std::ostream& out, const Job& job) {
    const Table table = pick(operations_table(job), {{"name", ""}, {"bytes"}, {"calls"}, {"seconds", "summed time"}});
    TextTable text(table.columns);
    table.for_each_row([&](const Row& row) {
        if (row.front().text() != "syncs" || job.totals.syncs.calls != 0)
            text.add(row);
    });
    text.write(out);
}

void write_unseen(std::ostream& out, const Job& job) {
    if (!job.unseen) {
        out << "unseen bytes: unknown, since the kernel's account of the whole job is not available\n";
        return;
    }
    const bool has_counts = job.has_counts();
    const auto& [read, written] = has_counts ? job.unseen->unseen : job.unseen->kernel;
    out << fmt::format("{}: {} read, {} written{}\n", has_counts ? "unseen bytes" : "the kernel's totals, in bytes",
                       human_count(read), human_count(written),
                       has_counts && job.bypasses.empty() ? " (no more than loading programs takes)" : "");
}

void write_summary_text(std::ostream& out, const Job& job, const ViewOptions& options) {
    constexpr size_t longest_command = 160;
    const std::string command = command_line(job);
    out << "iogauge: " << for_terminal(command.substr(0, longest_command))
        << (command.size() > longest_command ? "...\n" : "\n") << fate_text(job.fate, job.code);
    if (!job.scheduler.id.empty())
        out << ", job " << for_terminal(job.scheduler.id);
    if (job.elapsed)
        out << ", " << human_time(*job.elapsed) << " elapsed";
    out << ", " << counted(job.process_count(), "process") << "\n\n";
    write_findings_overview(out, job);
    out << '\n';
    if (job.has_counts()) {
        write_operations(out, job);
        out << '\n';
        if (options.per_rank)
            write_text(
                out,
                pick(processes_table(job),
                     {{"rank"}, {"pid"}, {"bytes_read", "read"}, {"bytes_written", "written"}, {"label", "program"}}));
        else
            files_view.write_text(out, job, options);
        out << '\n';
    }
    if (!job.mpi.empty()) {
        write_mpi_overview(out, job);
        out << '\n';
    }
    write_unseen(out, job);
}

Table summary_table(const Job& job, const ViewOptions& options) {
    return options.per_rank ? processes_table(job) : totals_table(job);
}

// Every JSON report has the totals and the processes, so the summary only adds the findings.
std::vector<Table> summary_tables(const Job& job, const ViewOptions& options) {
    return findings_view.json_tables(job, options);
}

void request_findings(analysis::LoadOptions& options, Format format) {
    if (format == Format::text || format == Format::json)
        options = analysis::for_findings(options);
}

} // namespace

std::array<Operation, 4> operations_of(const Totals& totals) {
    const Flow read = analysis::kernel_flow(totals, reading);
    const Flow written = analysis::kernel_flow(totals, writing);
    const Tally others = analysis::metadata_of(totals);
    return {{{"reads", read.calls, read.bytes, read.whole_time()},
             {"writes", written.calls, written.bytes, written.whole_time()},
             {"metadata", others.calls, std::nullopt, others.time},
             {"syncs", totals.syncs.calls, std::nullopt, totals.syncs.time}}};
}

Table operations_table(const Job& job) {
    const char* gap = gap_from_io_uring((job.notes & recording::used_io_uring) != 0);
    TableOf<Operation> table("operations", "A row for each kind of call");
    table.add("name", Type::text, "The kind of call", &Operation::name);
    table.add("calls", Type::count, "Calls",
              [gap](const Operation& kind) { return at_least(kind.calls, kind.bytes ? gap : nullptr); });
    // The type is `count` so that text shows every digit.
    table.add("bytes", Type::count, "Bytes moved", [gap](const Operation& kind) {
        return applicable_if(kind.bytes.has_value(), at_least(kind.bytes, gap));
    });
    const auto time = [&job](const Operation& kind) {
        const bool is_timed = kind.name != std::string_view("syncs") || job.holds.time_of(job.totals.syncs);
        return is_timed ? Seconds{kind.time} : not_measured();
    };
    table.add("seconds", Type::seconds, "Summed time", time, job.is_timed());
    return table.from([&job](const Sink<Operation>& take) {
        if (job.has_counts())
            std::ranges::for_each(operations_of(job.totals), take);
    });
}

Table totals_table(const Job& job) {
    const auto unseen = [](Direction direction) {
        return [direction](const Job& whole) { return whole.unseen ? whole.unseen->unseen[direction] : Cell(); };
    };
    TableOf<Job> table("totals", "One row for the job");
    add_call_columns(table, job, Bounds::written);
    table.add("unseen_bytes_read", Type::bytes, "The kernel's `rchar`, less what was recorded", unseen(reading));
    table.add("unseen_bytes_written", Type::bytes, "The kernel's `wchar`, less what was recorded", unseen(writing));
    table.add("elapsed_seconds", Type::seconds, "The time from the job's start to its end",
              [](const Job& whole) { return seconds(whole.elapsed); });
    const auto processes = [](const Job& whole) {
        return at_least(whole.process_count(), whole.spilled_processes != 0
                                                   ? "some processes have no record of their own"
                                                   : gap_in_processes(whole));
    };
    table.add("processes", Type::count, "The number of processes", processes).may_be_unknown = false;
    add_ending(table);
    table.add("loading_bytes_read", Type::bytes,
              "The part of `unseen_bytes_read` that loading programs and libraries took",
              [](const Job& whole) { return whole.unseen ? whole.unseen->loading : Cell(); });
    add_resource_columns(table);
    return table.from_one([&job]() -> auto& { return job; });
}

Table processes_table(const Job& job) {
    TableOf<ProcessRow> table("processes", "A row for each process");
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
    table
        .add("start", Type::seconds, "Its start, since the job's",
             [](const ProcessRow& row) { return seconds(row.start); })
        .adds_up = false;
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
    table.add_label([](const ProcessRow& row) { return row.program + ": " + fate_text(row.fate, row.code); });
    return table.from_each([&job]() -> auto& { return job.processes; });
}

const View summary_view{.name = "summary",
                        .table = summary_table,
                        .tables = summary_tables,
                        .request = request_findings,
                        .write_text = write_summary_text,
                        .has_page_layout = true};

} // namespace iogauge::report
