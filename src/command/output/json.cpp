#include "command/output/json.hpp"

#include "command/analysis/escape.hpp"
#include "command/views/findings.hpp"
#include "command/views/mpi.hpp"
#include "command/views/regions.hpp"
#include "command/views/sites.hpp"
#include "command/views/summary.hpp"

#include <nlohmann/json.hpp>

namespace iogauge::report {

std::string json_texts(const std::vector<std::string>& items) {
    auto array = nlohmann::ordered_json::array();
    for (const std::string& item : items)
        array.push_back(as_utf8(item));
    return array.dump(-1, ' ', true);
}

void write_json(std::ostream& out, const analysis::Job& job, const FilesOptions& options, View view) {
    // The tables are streamed, since a million rows would not fit in memory as one document.
    out << "{\"version\":1,\n\"command\":" << json_texts(job.command) << ",\n\"level\":\""
        << level_names[static_cast<size_t>(job.level)] << "\",\n\"source\":\""
        << (job.source == recording::Source::replacement ? "replacement" : "trapping") << "\",\n\"origin\":\""
        << job.origin << "\",\n\"notes\":" << json_texts(notes_on(job)) << ",\n\"errors\":" << json_texts(job.errors)
        << ",\n\"totals\":";
    write_summary_table(out, job, false, Format::json);
    out << ",\n\"processes\":";
    write_summary_table(out, job, true, Format::json);
    if (view == View::mpi)
        write_mpi_members(out, job, options.per_rank);
    const auto member = [&](std::string_view name, auto* write_table) {
        out << ",\n\"" << name << "\":";
        write_table(out, job, options, Format::json);
    };
    if (view == View::files)
        member("files", write_files_table);
    if (view == View::sites)
        member("sites", write_sites_table);
    if (view == View::regions)
        member("regions", write_regions_table);
    if (view == View::findings || view == View::summary)
        write_findings_members(out, job, options);
    out << "}\n";
}

} // namespace iogauge::report
