#include "cli/commands.hpp"
#include "cli/output_file.hpp"
#include "formats/input.hpp"

#include <cstring>
#include <fmt/format.h>
#include <iostream>
#include <unistd.h>

namespace iogauge::cli {
namespace {

using report::Format;
using report::View;

void show_progress(size_t done, size_t all) {
    constexpr size_t worth_showing = 500;
    constexpr size_t width = 40;
    if (all < worth_showing || (done != all && done * 100 / all == (done - 1) * 100 / all))
        return;
    const std::string bar =
        fmt::format("[{:<{}}] {} of {} files", std::string(done * width / all, '#'), width, done, all);
    std::cerr << "\r" + (done == all ? std::string(bar.size(), ' ') + "\r" : bar);
}

} // namespace

int report(ReportOptions options) {
    constexpr size_t rows_in_view = 20;
    options.files.top = options.top.value_or(options.view == View::summary ? report::files_in_summary : rows_in_view);
    if (options.files.counters && (options.format == Format::text || options.view != View::files))
        throw std::runtime_error("--counters needs --view files, and --format csv or json");
    std::optional<OutputFile> file;
    if (!options.output.empty())
        file.emplace(options.output, options.input);

    analysis::LoadOptions needs = options.needs();
    needs.progress = isatty(STDERR_FILENO) ? show_progress : nullptr;
    const analysis::Job job = formats::load_job(options.input, needs);
    for (const std::string& error : job.errors)
        complain(error);
    if (job.is_empty()) {
        for (const std::string& error : job.unbegun)
            complain(error);
        return 1;
    }

    std::ios::sync_with_stdio(false);
    write_report(file ? file->stream() : std::cout, std::cerr, job, options);
    if (file)
        file->finish();
    else if (!std::cout.flush())
        throw std::runtime_error(fmt::format("cannot write the report: {}", std::strerror(errno)));
    return job.errors.empty() ? 0 : 1;
}

} // namespace iogauge::cli
