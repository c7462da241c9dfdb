#include "command/views/summary.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/findings/findings.hpp"
#include "command/analysis/time_spent.hpp"
#include "command/output/text.hpp"
#include "command/views/call_columns.hpp"
#include "command/views/cost_columns.hpp"
#include "command/views/overviews.hpp"

#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::TimeSpent;

void write_time_spent(std::ostream& out, const Job& job) {
    const auto spent = analysis::time_spent(job);
    if (!spent || spent->whole() == 0)
        return;
    const auto percent = [&](uint64_t part) {
        return std::lround(100 * static_cast<double>(part) / static_cast<double>(spent->whole()));
    };
    std::vector<std::string> parts;
    const auto add = [&](bool applies, uint64_t part, const std::string& name) {
        if (applies)
            parts.push_back(fmt::format("{}% {}", percent(part), name));
    };
    add(spent->computing != 0 || spent->unknown == 0, spent->computing, "computing");
    add(job.has_counts(), spent->io, "file I/O");
    add(spent->mpi != 0, spent->mpi, "MPI");
    add(spent->waiting != 0 || spent->unknown == 0, spent->waiting,
        percent(spent->on_pipes) == 0 ? "waiting"
                                      : fmt::format("waiting ({}% on pipes and sockets)", percent(spent->on_pipes)));
    add(percent(spent->unknown) != 0, spent->unknown, "other");
    out << fmt::format("time: {}\n", fmt::join(parts, ", "));
}

// The rows add up to the job's totals, with the transfers on pipes, sockets and terminals apart from those on files.
void write_calls(std::ostream& out, const Job& job) {
    const Table totals = totals_table(job);
    const Row of_job = totals.only_row();
    const bool has_storage = job.use.storage_bytes[reading] || job.use.storage_bytes[writing];
    // The bytes are a `count`, so that every digit is shown.
    TextTable text({{""},
                    {"bytes", Type::count},
                    {"calls", Type::count},
                    {"summed time", Type::seconds},
                    {"bandwidth", Type::rate},
                    {has_storage ? "from or to storage" : "", Type::bytes}});
    const Cell blank = applicable_if(false, {});
    const char* gap = gap_from_io_uring((job.notes & recording::io_uring_unseen) != 0);
    const auto time = [&](uint64_t ns) { return job.is_timed() ? Seconds{ns} : not_measured(); };
    const auto add_transfers = [&](const char* name, const analysis::OperationSums& sums, Cell rate,
                                   const Cell& storage) {
        text.add({name, at_least(sums.bytes, gap), at_least(sums.calls, gap), time(sums.time), std::move(rate),
                  has_storage ? storage : blank});
    };
    analysis::Operations on_files = analysis::operations_in(job.totals);
    ByDirection<analysis::OperationSums> on_pipes{};
    analysis::OperationSums others_on_pipes;
    for (const analysis::FileSystem& system : job.file_systems) {
        if (!system.is_waited_on)
            continue;
        add_sums(others_on_pipes, sum_of(system.operations, is_metadata));
        for (const Direction direction : directions)
            add_sums(on_pipes[direction],
                     take_sums(on_files[operation_of(direction)], system.operations[operation_of(direction)]));
    }
    const auto cell = [&](const char* name) { return of_job[totals.index_of(name)]; };
    // The bandwidth is that of storage, and says little of a row that is mostly /dev/zero or the like.
    const auto rate = [&](Direction direction, const char* name) {
        return job.bandwidth.bytes[direction] >= on_files[operation_of(direction)].bytes / 2 ? cell(name) : blank;
    };
    add_transfers("reads", on_files[IoOperation::read], rate(reading, "read_bytes_per_second"),
                  cell("storage_bytes_read"));
    add_transfers("writes", on_files[IoOperation::write], rate(writing, "write_bytes_per_second"),
                  cell("storage_bytes_written"));
    analysis::OperationSums others = sum_of(on_files, is_metadata);
    // Opening a named pipe can wait as long as reading from it. Short calls of that kind are not worth a row.
    const bool has_waiting_metadata = others_on_pipes.time > job.elapsed.value_or(0) / 100 && job.is_timed();
    if (has_waiting_metadata)
        take_sums(others, others_on_pipes);
    text.add({"metadata", blank, others.calls, time(others.time), blank, blank});
    if (const Tally& synced = job.totals.syncs; synced.calls != 0)
        text.add({"syncs", blank, synced.calls, job.holds.time_of(synced) ? time(synced.time) : not_measured(), blank,
                  blank});
    for (const Direction direction : directions)
        if (on_pipes[direction].calls != 0)
            add_transfers(direction == reading ? "from pipes, sockets" : "to pipes, sockets", on_pipes[direction],
                          blank, blank);
    if (has_waiting_metadata)
        text.add({"metadata on pipes", blank, others_on_pipes.calls, time(others_on_pipes.time), blank, blank});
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
    out << "iogauge: " << for_terminal(cut_short(command_line(job), longest_command)) << '\n'
        << fate_text(job.fate, job.code);
    if (!job.scheduler.id.empty())
        out << ", job " << for_terminal(job.scheduler.id);
    if (job.elapsed)
        out << ", " << human_time(*job.elapsed) << " elapsed";
    out << ", " << counted(job.process_count(), "process") << '\n';
    write_time_spent(out, job);
    out << '\n';
    write_findings_overview(out, job);
    out << '\n';
    if (job.has_counts()) {
        write_calls(out, job);
        out << '\n';
        if (options.per_rank)
            write_text(
                out,
                options.for_text(
                    processes_table(job),
                    {{"rank"}, {"pid"}, {"bytes_read", "read"}, {"bytes_written", "written"}, {"label", "program"}}));
        else if (options.is_filtered() || options.top == 0)
            files_view.write_text(out, job, options);
        else
            write_costliest_places(out, job, options.top);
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
    return {{{read.calls, read.bytes, read.whole_time()},
             {written.calls, written.bytes, written.whole_time()},
             {others.calls, std::nullopt, others.time},
             {totals.syncs.calls, std::nullopt, totals.syncs.time}}};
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
    add_bandwidth_columns(table, job, &Job::bandwidth);
    const auto add_part = [&](const char* name, const char* description, uint64_t TimeSpent::*part, bool is_measured) {
        const auto get = [part](const Job& whole) {
            const auto spent = analysis::time_spent(whole);
            const bool takes_the_rest = part == &TimeSpent::computing || part == &TimeSpent::waiting;
            return spent && !(takes_the_rest && spent->unknown != 0) ? estimated(Seconds{(*spent).*part}) : Cell();
        };
        table.add(name, Type::seconds, description, get, job.is_timed() && is_measured);
    };
    add_part("time_computing_seconds",
             "[Where the processes' time went](../guides/report.md#where-the-time-went): computing",
             &TimeSpent::computing, true);
    add_part("time_in_io_seconds", "The same: in calls on files", &TimeSpent::io, job.has_counts());
    add_part("time_in_mpi_seconds", "The same: in MPI calls, but for those on files", &TimeSpent::mpi,
             could_hold_mpi(job));
    add_part("time_waiting_seconds", "The same: waiting, as for pipes, sockets and locks, or asleep",
             &TimeSpent::waiting, true);
    add_mapping_columns(table, job, analysis::cost_of_files);
    return table.from_one([&job]() -> auto& { return job; });
}

const View summary_view{.name = "summary",
                        .table = summary_table,
                        .tables = summary_tables,
                        .request = request_findings,
                        .write_text = write_summary_text,
                        .has_page_layout = true};

} // namespace iogauge::report
