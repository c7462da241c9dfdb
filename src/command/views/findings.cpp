#include "command/views/findings.hpp"

#include "command/analysis/escape.hpp"
#include "command/analysis/findings/findings.hpp"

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

std::string files_text(const Finding& finding) {
    return for_terminal(finding.path) +
           (finding.files > 1 ? fmt::format(" and {} more", human_count(finding.files - 1)) : "");
}

std::string site_text(const analysis::SourceLine& site) {
    return for_terminal(site.file + (site.line != 0 ? fmt::format(":{}", site.line) : "") +
                        (site.function.empty() ? "" : " in " + site.function));
}

void write_heading(std::ostream& out, size_t number, const Finding& finding) {
    out << fmt::format("{:2}. {}: {} at stake{}, {:.0f}% of the run\n", number, finding.title, human_time(finding.time),
                       finding.rank ? fmt::format(" on rank {}", *finding.rank) : "", 100 * finding.share);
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

} // namespace

void write_findings_text(std::ostream& out, const analysis::Job& job, const FilesOptions&) {
    const Verdict verdict = analysis::judge(job);
    write_wrapped(out, "", verdict.headline);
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

void write_findings_table(std::ostream& out, const analysis::Job& job, const FilesOptions&, Format format) {
    TableWriter table(out, format,
                      {"kind", "title", "seconds", "share", "rank", "path", "files", "file", "line", "function",
                       "evidence", "advice"});
    const auto text = [](const std::string& value) { return value.empty() ? Cell{Unknown{}} : Cell{value}; };
    for (const Finding& finding : analysis::judge(job).findings) {
        const analysis::SourceLine site = finding.site.value_or(analysis::SourceLine{});
        table.row({finding.kind, finding.title, Seconds{finding.time}, finding.share,
                   finding.rank ? Cell{int64_t{*finding.rank}} : Cell{Unknown{}}, text(finding.path), finding.files,
                   text(site.file), site.line != 0 ? Cell{uint64_t{site.line}} : Cell{Unknown{}}, text(site.function),
                   finding.evidence, finding.advice});
    }
    table.finish();
}

void write_findings_members(std::ostream& out, const analysis::Job& job, const FilesOptions& options) {
    constexpr const char* health_names[] = {"healthy", "ailing", "unknown"};
    const Verdict verdict = analysis::judge(job);
    out << ",\n\"verdict\":";
    TableWriter table(out, Format::json, {"health", "headline"});
    table.row({std::string(health_names[static_cast<size_t>(verdict.health)]), verdict.headline});
    table.finish();
    out << ",\n\"findings\":";
    write_findings_table(out, job, options, Format::json);
}

void write_findings_overview(std::ostream& out, const analysis::Job& job) {
    const Verdict verdict = analysis::judge(job);
    write_wrapped(out, "", verdict.headline);
    size_t number = 0;
    for (const Finding& finding : verdict.findings)
        if (++number == 1)
            write_finding(out, number, finding);
        else
            write_heading(out, number, finding);
    if (number > 1)
        out << "--view findings explains each.\n";
}

} // namespace iogauge::report
