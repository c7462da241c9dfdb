// The findings view.
#include "command/analysis/findings/findings.hpp"
#include "command/analysis/escape.hpp"
#include "command/output/text.hpp"
#include "command/views/overviews.hpp"

#include <fmt/format.h>
#include <sstream>

namespace iogauge::report {
namespace {

using analysis::Finding;
using analysis::Verdict;

// Breaks lines between words, with each line after the first under the start of the text.
void write_wrapped(std::ostream& out, std::string line, const std::string& text) {
    constexpr size_t width = 100;
    const size_t indent = line.size();
    std::istringstream words(for_terminal(text));
    for (std::string word; words >> word;) {
        if (line.size() > indent && line.size() + 1 + word.size() > width)
            out << std::exchange(line, std::string(indent, ' ')) << '\n';
        line += line.size() > indent ? " " + word : word;
    }
    out << line << '\n';
}

void write_headline(std::ostream& out, const Verdict& verdict) {
    if (!verdict.measured.empty())
        write_wrapped(out, "", verdict.measured);
    write_wrapped(out, "", verdict.judgement);
}

std::string files_text(const Finding& finding) {
    return for_terminal(finding.path) +
           (finding.files > 1 ? fmt::format(" and {} more", human_count(finding.files - 1)) : "");
}

std::string site_text(const analysis::SourceLine& site) {
    return for_terminal(site.file + (site.line != 0 ? fmt::format(":{}", site.line) : "") +
                        (site.function.empty() ? "" : " in " + site.function));
}

std::string process_text(const Finding& finding) {
    const std::string program = finding.program.empty() ? "" : " in " + for_terminal(finding.program);
    return finding.rank && finding.is_of_mpi_rank ? fmt::format("{} on rank {}", program, *finding.rank) : program;
}

void write_heading(std::ostream& out, size_t number, const Finding& finding) {
    out << fmt::format("{:2}. {}: {}{} {}{}, {:.0f}% of the run\n", number, finding.title,
                       finding.claim == Finding::Claim::rough_saving ? "roughly " : "", human_time(finding.time),
                       finding.claim == Finding::Claim::spent ? "spent" : "at stake", process_text(finding),
                       100 * finding.share);
}

void write_finding(std::ostream& out, size_t number, const Finding& finding) {
    write_heading(out, number, finding);
    if (!finding.path.empty())
        out << "    file:   " << files_text(finding) << '\n';
    if (finding.site)
        out << "    line:   " << site_text(*finding.site) << '\n';
    write_wrapped(out, "    seen:   ", finding.evidence);
    write_wrapped(out, "    change: ", finding.advice);
}

void write_findings_text(std::ostream& out, const analysis::Job& job, const ViewOptions&) {
    const Verdict verdict = analysis::judge(job);
    write_headline(out, verdict);
    size_t number = 0;
    for (const Finding& finding : verdict.findings)
        write_finding(out << '\n', ++number, finding);
    const auto has_site = [](const Finding& finding) { return finding.site.has_value(); };
    if (number != 0 && job.has_chosen_level && job.sites.empty() && std::ranges::none_of(verdict.findings, has_site))
        out << "\nFor source lines, record with `iogauge run --stacks`.\n";
    const auto lacks_line = [](const Finding& finding) { return finding.site && finding.site->line == 0; };
    if (!job.sites.empty() && std::ranges::any_of(verdict.findings, lacks_line))
        out << "\n--view sites says why a source line is missing.\n";
}

Cell text_if_any(const std::string& text) {
    return applicable_if(!text.empty(), text);
}

analysis::SourceLine site_of(const Finding& finding) {
    return finding.site.value_or(analysis::SourceLine{});
}

Table findings_table(const analysis::Job& job, const ViewOptions&) {
    TableOf<Finding> table("findings", "A row for each finding, the costliest first");
    table.add("kind", Type::text, "Its fixed name, for scripts", &Finding::kind);
    table.add("title", Type::text, "Its name for people", &Finding::title);
    table
        .add("seconds", Type::seconds, "An estimate of the time at stake, or of the time spent; see `claim`",
             [](const Finding& row) { return estimated(Seconds{row.time}); })
        .may_be_unknown = false;
    table.add("share", Type::real, "That time as a fraction of the run", &Finding::share);
    table.add("rank", Type::id, "The rank concerned; unknown for a single process",
              [](const Finding& row) { return Cell(row.rank); });
    table.add("path", Type::text, "The costliest file", [](const Finding& row) { return text_if_any(row.path); });
    table.add("files", Type::count, "How many of that rank's files have the pattern", &Finding::files);
    table.add("file", Type::text, "The source file", [](const Finding& row) { return text_if_any(site_of(row).file); });
    table.add("line", Type::id, "The source line",
              [](const Finding& row) { return applicable_if(site_of(row).line != 0, int64_t{site_of(row).line}); });
    table.add("function", Type::text, "The function",
              [](const Finding& row) { return text_if_any(site_of(row).function); });
    table.add("evidence", Type::text, "What was seen", &Finding::evidence);
    table.add("advice", Type::text, "What to change", &Finding::advice);
    table.add("program", Type::text, "The program that made the calls",
              [](const Finding& row) { return text_if_any(row.program); });
    const std::vector<std::string> claims{"saving", "rough_saving", "spent"};
    table
        .add("claim", Type::text,
             "Whether `seconds` is what a fix would save, the same from default costs, or only the time spent",
             [claims](const Finding& row) { return claims.at(static_cast<size_t>(row.claim)); })
        .choices = claims;
    table.add("dataset", Type::text, "The costliest HDF5 dataset or NetCDF variable",
              [](const Finding& row) { return text_if_any(row.dataset); });
    return table.from_each([&job] { return analysis::judge(job).findings; });
}

std::vector<Table> findings_tables(const analysis::Job& job, const ViewOptions& options) {
    const std::vector<std::string> healths{"healthy", "ailing", "unknown"};
    TableOf<Verdict> verdict("verdict", "One row that judges the run");
    verdict
        .add("health", Type::text, "Whether anything is worth changing",
             [healths](const Verdict& row) { return healths.at(static_cast<size_t>(row.health)); })
        .choices = healths;
    verdict.add("headline", Type::text, "Where the time went, and the verdict in words", &Verdict::headline);
    return {verdict.from_one([&job] { return analysis::judge(job); }), findings_table(job, options)};
}

} // namespace

void write_findings_overview(std::ostream& out, const analysis::Job& job) {
    const Verdict verdict = analysis::judge(job);
    write_headline(out, verdict);
    size_t number = 0;
    for (const Finding& finding : verdict.findings)
        if (++number == 1)
            write_finding(out, number, finding);
        else
            write_heading(out, number, finding);
    if (number > 1)
        out << "--view findings explains each.\n";
}

const View findings_view{
    .name = "findings",
    .table = findings_table,
    .tables = findings_tables,
    .request = [](analysis::LoadOptions& options, Format) { options = analysis::for_findings(options); },
    .write_text = write_findings_text,
    .has_page_layout = true};

} // namespace iogauge::report
