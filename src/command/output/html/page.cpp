#include "command/output/html/page.hpp"

#include "command/analysis/findings/findings.hpp"
#include "command/output/html/data.hpp"
#include "command/views/summary.hpp"

namespace iogauge::report {
namespace html {

// From embed.py.
extern const std::string_view before_data;
extern const std::string_view after_data;

namespace {

using analysis::Job;

void write_facts(std::ostream& out, const Job& job) {
    DataTable table(out, "job",
                    {"command",
                     "origin",
                     "level",
                     "timed",
                     "trapped",
                     "ending",
                     "started_ms",
                     "elapsed",
                     "processes",
                     "mpi_ranks",
                     "at_least",
                     "unseen_read",
                     "unseen_written",
                     "unseen_is_small",
                     "heat_is_estimated",
                     "has_chosen_level",
                     "expects_kernel_account",
                     "knows_mpi_calls",
                     "knows_file_counters",
                     "has_ranks"});
    const auto unseen = [&](Direction direction) {
        return job.unseen ? Cell{job.unseen->unseen[direction]} : Cell{Unknown{}};
    };
    const bool has_ranks = !job.mpi.empty() || std::ranges::count(job.processes, 0, &analysis::ProcessRow::pid) != 0;
    table.row({command_line(job),
               job.origin,
               std::string(level_names[static_cast<size_t>(job.level)]),
               int64_t{job.is_timed()},
               int64_t{job.source != recording::Source::replacement},
               job.fate == analysis::Fate::untold ? "" : fate_text(job.fate, job.code),
               job.start_realtime_ns / 1'000'000,
               known(job.elapsed),
               static_cast<int64_t>(job.process_count()),
               std::ssize(job.mpi),
               int64_t{(job.notes & recording::used_io_uring) != 0},
               unseen(reading),
               unseen(writing),
               int64_t{job.unseen && !job.unseen->more_than_the_loaders},
               int64_t{job.heat_is_estimated},
               int64_t{job.has_chosen_level},
               int64_t{job.expects_kernel_account},
               int64_t{job.knows_mpi_calls},
               int64_t{job.knows_file_counters},
               int64_t{has_ranks}});
    table.finish();

    DataTable labels(out, "labels", {"name", "text"});
    for (const auto& [name, text] : job.labels)
        if (room_for_labels.is_left_in(labels))
            labels.row({name, text});
    labels.finish();
}

void write_operations(std::ostream& out, const Job& job) {
    DataTable table(out, "operations", {"name", "calls", "bytes", "time"});
    if (job.has_counts())
        for (const auto& [name, calls, bytes, time] : operations_of(job.totals))
            table.row({name, calls, known(bytes),
                       name != std::string_view("syncs") || job.knows_time_of(job.totals.syncs) ? time_cell(job, time)
                                                                                                : Unknown{}});
    table.finish();
}

void write_findings(std::ostream& out, const Job& job) {
    const analysis::Verdict verdict = analysis::judge(job);
    DataTable findings(
        out, "findings",
        {"title", "time", "share", "rank", "path", "files", "file", "line", "function", "evidence", "advice"});
    for (const analysis::Finding& finding : verdict.findings) {
        if (!room_for_findings.is_left_in(findings))
            break;
        const analysis::SourceLine site = finding.site.value_or(analysis::SourceLine{});
        findings.row({finding.title, finding.time, finding.share,
                      finding.rank ? Cell{int64_t{*finding.rank}} : Cell{Unknown{}}, finding.path, finding.files,
                      site.file, int64_t{site.line}, site.function, finding.evidence, finding.advice});
    }
    findings.finish();
    DataTable summary(out, "verdict", {"headline", "findings", "healthy"});
    summary.row({verdict.headline, std::ssize(verdict.findings), int64_t{verdict.health == analysis::Health::healthy}});
    summary.finish();
}

void write_notes_and_errors(std::ostream& out, const Job& job) {
    std::vector<std::string> notes = notes_on(job);
    notes.insert(notes.end(), job.errors.begin(), job.errors.end());
    DataTable table(out, "notes", {"text"});
    while (table.rows() < notes.size() && room_for_notes.is_left_in(table))
        table.row({notes[table.rows()]});
    if (table.rows() < notes.size())
        table.row({human_count(notes.size() - table.rows()) + " more are left out; the JSON report has them all"});
    table.finish();
}

} // namespace
} // namespace html

analysis::LoadOptions for_page(analysis::LoadOptions options) {
    options.details = options.sites = options.heat = true;
    return options;
}

void write_page(std::ostream& out, const analysis::Job& job, const FilesOptions& options) {
    out << html::before_data << "{\"per_rank\":" << (options.per_rank ? "true" : "false");
    html::write_facts(out, job);
    html::write_operations(out, job);
    html::write_findings(out, job);
    html::write_notes_and_errors(out, job);
    html::write_chart_data(out, job);
    html::write_listing_data(out, job, options);
    out << '}' << html::after_data;
}

} // namespace iogauge::report
