#include "command/views/report.hpp"

#include "command/output/csv.hpp"
#include "command/output/darshan_text.hpp"
#include "command/output/folded_stacks.hpp"
#include "command/output/html/page.hpp"
#include "command/output/json.hpp"
#include "command/output/text.hpp"
#include "command/views/job.hpp"
#include "command/views/notes.hpp"
#include "command/views/summary.hpp"

namespace iogauge::report {
namespace {

// output/write_reference.cpp describes the members that are not tables.
void write_json(std::ostream& out, const analysis::Job& job, const View& view, const ViewOptions& options) {
    out << "{\"version\":1,\n\"command\":" << json_texts(job.command) << ",\n\"level\":\""
        << level_names[static_cast<size_t>(job.level)] << "\",\n\"source\":\""
        << (job.source == recording::Source::replacement ? "replacement" : "trapping") << "\",\n\"origin\":\""
        << job.origin << "\",\n\"notes\":" << json_texts(notes_on(job)) << ",\n\"errors\":" << json_texts(job.errors);
    write_json_member(out, job_table(job));
    write_json_member(out, totals_table(job));
    const std::string own = view.table(job, options).name;
    std::vector<Table> tables = view.json_tables(job, options);
    tables.insert(tables.begin(), processes_table(job));
    for (const Table& table : tables)
        write_json_member(out, table.name == own ? options.sorted(table) : table);
    out << "}\n";
}

} // namespace

analysis::LoadOptions Request::needs() const {
    analysis::LoadOptions options{.per_rank = files.per_rank,
                                  .details = files.counters || format == Format::darshan_text,
                                  .stripes = format == Format::darshan_text,
                                  .sites = format == Format::folded,
                                  .calls_by_file = files.is_filtered() && view == &operations_view,
                                  .steps = files.steps};
    // The page shows every view.
    for (const View* shown : all_views)
        if (shown->request && (shown == view || format == Format::html))
            shown->request(options, format);
    return format == Format::html ? for_page(options) : options;
}

void write_report(std::ostream& out, std::ostream& aside, const analysis::Job& job, const Request& request) {
    const auto& [view, format, options] = request;
    switch (format) {
    case Format::darshan_text:
        return write_darshan_text(out, job, options);
    case Format::json:
        return write_json(out, job, *view, options);
    case Format::html:
        return write_page(out, job, options);
    case Format::folded:
        write_folded_stacks(out, job, options);
        return write_notes(aside, notes_on(job));
    case Format::csv:
        write_csv(out, options.sorted(view->table(job, options)));
        return write_notes(aside, notes_on(job));
    case Format::text:
        if (view->write_text)
            view->write_text(out, job, options);
        else
            write_text(out, options.sorted(view->table(job, options)), options.top);
        return write_notes(out, notes_on(job));
    }
}

} // namespace iogauge::report
