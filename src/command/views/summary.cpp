#include "command/views/summary.hpp"

#include "command/analysis/escape.hpp"
#include "command/views/findings.hpp"
#include "command/views/mpi.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::metadata_of;

void write_totals(std::ostream& out, const Job& job) {
    const auto time = [&](uint64_t ns) { return job.is_timed() ? human_time(ns) : "-"; };
    const char* at_least = (job.notes & recording::used_io_uring) != 0 ? ">=" : "";
    std::vector<std::vector<std::string>> rows{{"", "bytes", "calls", "summed time", ""}};
    for (const Direction direction : directions) {
        const Flow flow = analysis::kernel_flow(job.totals, direction);
        rows.push_back({direction == reading ? "reads" : "writes", at_least + human_count(flow.bytes),
                        at_least + human_count(flow.calls), time(flow.whole_time()), ""});
    }
    const Tally metadata = metadata_of(job.totals);
    rows.push_back({"metadata", "", human_count(metadata.calls), time(metadata.time), ""});
    if (const Tally& syncs = job.totals.syncs; syncs.calls != 0)
        rows.push_back(
            {"syncs", "", human_count(syncs.calls), job.knows_sync_time_and_mappings ? time(syncs.time) : "-", ""});
    write_aligned(out, rows);
}

void write_unseen(std::ostream& out, const Job& job) {
    if (!job.unseen) {
        out << "unseen bytes: unknown, since the kernel's account of the whole job is not available\n";
        return;
    }
    const bool counted = job.has_counts();
    const auto& [read, written] = counted ? job.unseen->unseen : job.unseen->kernel;
    out << fmt::format("{}: {} read, {} written{}\n", counted ? "unseen bytes" : "the kernel's totals, in bytes",
                       human_count(read), human_count(written),
                       counted && !job.unseen->more_than_the_loaders ? " (no more than loading programs takes)" : "");
}

void write_processes(std::ostream& out, const Job& job) {
    const auto bytes = [](const analysis::ProcessRow& process, Direction direction) {
        return (process.lacks_shared_files ? ">=" : "") +
               human_bytes(analysis::kernel_flow(process.totals, direction).bytes);
    };
    std::vector<std::vector<std::string>> rows{{"rank", "pid", "read", "written", "program"}};
    for (const analysis::ProcessRow& process : job.processes)
        rows.push_back({std::to_string(process.rank), process.pid != 0 ? std::to_string(process.pid) : "-",
                        bytes(process, reading), bytes(process, writing),
                        for_terminal(process.program) + ": " + fate_text(process.fate, process.code)});
    write_aligned(out, rows);
}

std::vector<Cell> total_cells(const Job& job, const Totals& totals) {
    const auto time = [&](uint64_t ns) { return job.is_timed() ? Cell{Seconds{ns}} : Cell{Unknown{}}; };
    const Flow reads = analysis::kernel_flow(totals, reading);
    const Flow writes = analysis::kernel_flow(totals, writing);
    const Tally metadata = metadata_of(totals);
    std::vector<Cell> cells{reads.bytes,
                            writes.bytes,
                            reads.calls,
                            writes.calls,
                            metadata.calls,
                            totals.syncs.calls,
                            time(reads.whole_time()),
                            time(writes.whole_time()),
                            time(metadata.time),
                            job.knows_time_of(totals.syncs) ? time(totals.syncs.time) : Unknown{},
                            job.knows_sync_time_and_mappings ? Cell{totals.mapped_bytes} : Unknown{}};
    if (!job.has_counts())
        std::fill(cells.begin(), cells.end(), Unknown{});
    return cells;
}

} // namespace

std::string command_line(const Job& job) {
    return fmt::format("{}", fmt::join(job.command, " "));
}

void write_summary_text(std::ostream& out, const Job& job, const FilesOptions& options) {
    constexpr size_t longest_command = 160;
    const std::string command = command_line(job);
    out << "iogauge: " << for_terminal(command.substr(0, longest_command))
        << (command.size() > longest_command ? "...\n" : "\n") << fate_text(job.fate, job.code);
    if (job.elapsed)
        out << ", " << human_time(*job.elapsed) << " elapsed";
    out << fmt::format(", {} process{}\n\n", human_count(job.process_count()), job.process_count() == 1 ? "" : "es");
    write_findings_overview(out, job);
    out << '\n';
    if (job.has_counts()) {
        write_totals(out, job);
        out << '\n';
        if (options.per_rank)
            write_processes(out, job);
        else
            write_files_text(out, job, options);
        out << '\n';
    }
    if (!job.mpi.empty()) {
        write_mpi_overview(out, job);
        out << '\n';
    }
    write_unseen(out, job);
    write_notes(out, job);
}

void write_summary_table(std::ostream& out, const Job& job, bool per_rank, Format format) {
    std::vector<std::string> columns{"bytes_read",       "bytes_written", "reads",        "writes",
                                     "metadata_calls",   "syncs",         "read_seconds", "write_seconds",
                                     "metadata_seconds", "sync_seconds",  "bytes_mapped"};
    if (per_rank)
        columns.insert(columns.end(), {"rank", "pid", "host", "program", "ending"});
    else
        columns.insert(columns.end(),
                       {"unseen_bytes_read", "unseen_bytes_written", "elapsed_seconds", "processes", "ending"});
    TableWriter table(out, format, columns);
    if (per_rank) {
        for (const analysis::ProcessRow& process : job.processes) {
            std::vector<Cell> cells = total_cells(job, process.totals);
            if (process.lacks_shared_files)
                std::fill(cells.begin(), cells.end(), Unknown{});
            cells.insert(cells.end(),
                         {int64_t{process.rank}, process.pid != 0 ? Cell{int64_t{process.pid}} : Cell{Unknown{}},
                          process.host, process.program, fate_text(process.fate, process.code)});
            table.row(cells);
        }
    } else {
        std::vector<Cell> cells = total_cells(job, job.totals);
        cells.insert(cells.end(), {job.unseen ? Cell{job.unseen->unseen[reading]} : Cell{Unknown{}},
                                   job.unseen ? Cell{job.unseen->unseen[writing]} : Cell{Unknown{}},
                                   job.elapsed ? Cell{Seconds{*job.elapsed}} : Cell{Unknown{}},
                                   uint64_t{job.process_count()}, fate_text(job.fate, job.code)});
        table.row(cells);
    }
    table.finish();
}

} // namespace iogauge::report
