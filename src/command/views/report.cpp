#include "command/views/report.hpp"

#include "command/analysis/findings/findings.hpp"
#include "command/output/html/page.hpp"
#include "command/views/findings.hpp"
#include "command/views/mpi.hpp"
#include "command/views/regions.hpp"
#include "command/views/sites.hpp"

namespace iogauge::report {
namespace {

void write_csv(std::ostream& out, const analysis::Job& job, View view, const FilesOptions& options) {
    switch (view) {
    case View::summary:
        return write_summary_table(out, job, options.per_rank, Format::csv);
    case View::files:
        return write_files_table(out, job, options, Format::csv);
    case View::mpi:
        return write_mpi_table(out, job, options.per_rank, Format::csv);
    case View::sites:
        return write_sites_table(out, job, options, Format::csv);
    case View::regions:
        return write_regions_table(out, job, options, Format::csv);
    case View::findings:
        return write_findings_table(out, job, options, Format::csv);
    }
}

void write_text(std::ostream& out, const analysis::Job& job, View view, const FilesOptions& options) {
    switch (view) {
    case View::summary:
        return write_summary_text(out, job, options);
    case View::files:
        return write_files_text(out, job, options);
    case View::mpi:
        return write_mpi_text(out, job, options.per_rank, options.top);
    case View::sites:
        return write_sites_text(out, job, options);
    case View::regions:
        return write_regions_text(out, job, options);
    case View::findings:
        return write_findings_text(out, job, options);
    }
}

} // namespace

analysis::LoadOptions Request::needs() const {
    const analysis::LoadOptions options{.per_rank = files.per_rank,
                                        .details = files.counters || format == Format::darshan_text,
                                        .sites = view == View::sites || format == Format::folded};
    if (format == Format::html)
        return for_page(analysis::for_findings(options));
    const bool shows_findings =
        view == View::findings || (view == View::summary && (format == Format::text || format == Format::json));
    return shows_findings ? analysis::for_findings(options) : options;
}

void write_report(std::ostream& out, std::ostream& aside, const analysis::Job& job, const Request& request) {
    const auto& [view, format, options] = request;
    switch (format) {
    case Format::darshan_text:
        return write_darshan_text(out, job, options);
    case Format::json:
        return write_json(out, job, options, view);
    case Format::html:
        return write_page(out, job, options);
    case Format::folded:
        write_folded_stacks(out, job, options);
        return write_notes(aside, job);
    case Format::csv:
        write_csv(out, job, view, options);
        return write_notes(aside, job);
    case Format::text:
        write_text(out, job, view, options);
        if (view != View::summary)
            write_notes(out, job);
    }
}

} // namespace iogauge::report
