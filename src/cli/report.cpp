#include "cli/commands.hpp"
#include "report/mpi.hpp"

#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <iostream>
#include <unistd.h>

namespace iogauge::cli {
namespace {

using report::Format;
using report::View;

void write_csv(std::ostream& out, const analysis::Job& job, const ReportOptions& options) {
    if (options.view == View::files)
        report::write_files_table(out, job, options.files, Format::csv);
    else if (options.view == View::mpi)
        report::write_mpi_table(out, job, options.files.per_rank, Format::csv);
    else
        report::write_summary_table(out, job, options.files.per_rank, Format::csv);
    report::write_notes(std::cerr, job); // CSV has no place for them
}

void write_text(std::ostream& out, const analysis::Job& job, const ReportOptions& options) {
    if (options.view == View::summary) {
        report::write_summary_text(out, job, options.files);
        return;
    }
    if (options.view == View::files)
        report::write_files_text(out, job, options.files);
    else
        report::write_mpi_text(out, job, options.files.per_rank, options.files.top);
    report::write_notes(out, job);
}

void write_report(std::ostream& out, const analysis::Job& job, const ReportOptions& options) {
    if (options.format == Format::darshan_text)
        report::write_darshan_text(out, job, options.files);
    else if (options.format == Format::json)
        report::write_json(out, job, options.files, options.view);
    else if (options.format == Format::csv)
        write_csv(out, job, options);
    else
        write_text(out, job, options);
}

void show_progress(size_t done, size_t all) {
    constexpr size_t worth_showing = 500;
    constexpr size_t width = 40;
    if (all < worth_showing || (done != all && done * 100 / all == (done - 1) * 100 / all))
        return;
    const std::string bar =
        fmt::format("[{:<{}}] {} of {} files", std::string(done * width / all, '#'), width, done, all);
    std::cerr << "\r" + (done == all ? std::string(bar.size(), ' ') + "\r" : bar);
}

std::runtime_error write_error(const std::string& place) {
    return std::runtime_error(fmt::format("cannot write {}: {}", place, std::strerror(errno)));
}

} // namespace

int report(ReportOptions options) {
    constexpr size_t rows_in_view = 20;
    options.files.top = options.top.value_or(options.view == View::summary ? report::files_in_summary : rows_in_view);
    if (options.files.counters && (options.format == Format::text || options.view != View::files))
        throw std::runtime_error("--counters needs --view files, and --format csv or json");
    if (options.output.ends_with(recording::file_suffix))
        throw std::runtime_error(fmt::format("will not write '{}': that is a recording's name", options.output));

    const analysis::Job job =
        analysis::load_job(options.input, {.per_rank = options.files.per_rank,
                                           .details = options.files.counters || options.format == Format::darshan_text,
                                           .progress = isatty(STDERR_FILENO) ? show_progress : nullptr});
    for (const std::string& error : job.errors)
        complain(error);
    if (job.is_empty()) {
        for (const std::string& error : job.unbegun)
            complain(error);
        return 1;
    }

    std::ios::sync_with_stdio(false);
    std::ofstream file;
    const std::string place = options.output.empty() ? "the report" : "'" + options.output + "'";
    if (!options.output.empty() && (file.open(options.output), !file))
        throw write_error(place);
    std::ostream& out = options.output.empty() ? std::cout : file;
    write_report(out, job, options);
    if (!out.flush())
        throw write_error(place);
    return job.errors.empty() ? 0 : 1;
}

} // namespace iogauge::cli
