#include "command/output/html/page.hpp"

#include "command/analysis/findings/findings.hpp"
#include "command/output/html/data.hpp"
#include "command/output/html/listing.hpp"
#include "command/output/html/short_names.hpp"
#include "command/output/text.hpp"
#include "command/views/notes.hpp"

namespace iogauge::report {
namespace html {

// embed.py generates these.
extern const std::string_view before_data;
extern const std::string_view after_data;

namespace {

using analysis::Job;

void write_facts(std::ostream& out, const Job& job) {
    const auto unseen = [&](Direction direction) { return job.unseen ? job.unseen->unseen[direction] : Cell(); };
    const bool has_ranks = !job.mpi.empty() || std::ranges::count(job.processes, 0, &analysis::ProcessRow::pid) != 0;
    write_record(out, "job",
                 {{"command", command_line(job)},
                  {"origin", job.origin},
                  {"level", std::string(level_names[static_cast<size_t>(job.level)])},
                  {"timed", int64_t{job.is_timed()}},
                  {"trapped", int64_t{job.source != recording::Source::replacement}},
                  {"ending", job.fate == analysis::Fate::untold ? "" : fate_text(job.fate, job.code)},
                  {"started_ms", job.start_realtime_ns / 1'000'000},
                  {"elapsed", job.elapsed},
                  {"processes", static_cast<int64_t>(job.process_count())},
                  {"mpi_ranks", std::ssize(job.mpi)},
                  {"unseen_read", unseen(reading)},
                  {"unseen_written", unseen(writing)},
                  {"unseen_is_small", int64_t{job.unseen && job.bypasses.empty()}},
                  {"heat_is_estimated", int64_t{job.heat_is_estimated}},
                  {"has_chosen_level", int64_t{job.has_chosen_level}},
                  {"expects_kernel_account", int64_t{job.expects_kernel_account}},
                  {"has_counts", int64_t{job.has_counts()}},
                  {"holds_operations", int64_t{job.holds.operations}},
                  {"holds_mpi_calls", int64_t{job.holds.mpi_calls}},
                  {"holds_file_counters", int64_t{job.holds.file_counters}},
                  {"has_ranks", int64_t{has_ranks}}});

    DataTable labels(out, "labels", {"name", "text"});
    if (job.user_id)
        labels.row({std::string("uid"), std::to_string(*job.user_id)});
    if (!job.scheduler.id.empty())
        labels.row({std::string("jobid"), job.scheduler.id.substr(0, 200)});
    for (const auto& [name, text] : job.labels)
        if (labels.is_within(labels_budget))
            labels.row({name, text});
    labels.finish();
}

void write_findings(std::ostream& out, const Job& job) {
    write_data(out, with_short_names(findings_view.table(job, {})), findings_budget);
    const analysis::Verdict verdict = analysis::judge(job);
    write_record(out, "verdict",
                 {{"headline", verdict.headline()},
                  {"findings", std::ssize(verdict.findings)},
                  {"healthy", int64_t{verdict.health == analysis::Health::healthy}}});
}

void write_notes_and_errors(std::ostream& out, const Job& job) {
    std::vector<std::string> notes = notes_on(job);
    notes.insert(notes.end(), job.errors.begin(), job.errors.end());
    DataTable table(out, "notes", {"text"});
    while (table.rows() < notes.size() && table.is_within(notes_budget))
        table.row({notes[table.rows()]});
    if (table.rows() < notes.size())
        table.row({human_count(notes.size() - table.rows()) + " more are left out; the JSON report has them all"});
    table.finish();
}

} // namespace
} // namespace html

analysis::LoadOptions for_page(analysis::LoadOptions options) {
    options.details = options.heat = true;
    return options;
}

void write_page(std::ostream& out, const analysis::Job& job, const ViewOptions& options) {
    // Each table is written with a comma before it, so the object starts with an empty dummy table.
    out << html::before_data << "{\"start\":[]";
    html::write_facts(out, job);
    html::write_findings(out, job);
    html::write_notes_and_errors(out, job);
    html::write_chart_data(out, job);
    html::write_listing_data(out, job, options);
    out << '}' << html::after_data;
}

void write_page_of_tables(std::ostream& out, const std::string& title, const std::vector<Table>& tables,
                          const std::vector<std::string>& notes) {
    constexpr size_t leaders = 20;
    out << html::before_data << R"({"job":[{}],"totals":[{}])";
    html::write_record(out, "heading", {{"text", title}});
    for (Table table : tables) {
        table.name = "view_" + table.name;
        html::Listing listing(out, table);
        listing.add_rows(html::many_jobs_budget, leaders);
        listing.finish();
    }
    html::DataTable views(out, "views", {"name", "text"});
    for (const Table& table : tables)
        views.row({table.name, table.description});
    views.finish();
    html::DataTable all_notes(out, "notes", {"text"});
    for (const std::string& note : notes)
        all_notes.row({note});
    all_notes.finish();
    out << '}' << html::after_data;
}

} // namespace iogauge::report
