#include "command/views/report.hpp"
#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/load/input.hpp"
#include "command/views/tools/budget.hpp"

#include <fmt/format.h>
#include <iostream>
#include <unistd.h>

namespace iogauge::cli {
namespace {

struct ReportOptions : report::Request {
    std::string input;
    Destination destination;
    std::optional<size_t> top;
    std::vector<std::string> budgets;
};

using report::Format;

void show_progress(size_t done, size_t all) {
    constexpr size_t worth_showing = 500;
    constexpr size_t width = 40;
    if (all < worth_showing || (done != all && done * 100 / all == (done - 1) * 100 / all))
        return;
    const std::string bar =
        fmt::format("[{:<{}}] {} of {} files", std::string(done * width / all, '#'), width, done, all);
    std::cerr << "\r" + (done == all ? std::string(bar.size(), ' ') + "\r" : bar);
}

// Returns the exit status.
int check_budgets(const std::vector<report::Budget>& budgets, const analysis::Job& job,
                  const report::ViewOptions& files) {
    using enum report::Budget::Standing;
    int status = job.errors.empty() ? 0 : 1;
    for (const report::Budget& budget : budgets) {
        const auto [standing, message] = budget.judge(job, files);
        if (standing == kept)
            continue;
        complain(message);
        status = standing == undecided || status == 1 ? 1 : budget_broken;
    }
    return status;
}

int report(ReportOptions options) {
    constexpr size_t rows_in_view = 20;
    options.format = options.destination.format();
    options.files.top =
        options.top.value_or(options.view == &report::summary_view ? report::files_in_summary : rows_in_view);
    if (options.files.counters && (options.format == Format::text || options.view != &report::files_view))
        throw std::runtime_error("--counters needs --view files, and --format csv or json");
    std::vector<report::Budget> budgets;
    for (const std::string& condition : options.budgets) {
        try {
            budgets.emplace_back(condition);
        } catch (const std::invalid_argument& error) {
            complain(fmt::format("--fail-if '{}': {}", condition, error.what()));
            return usage_error;
        }
    }
    OutputFile file(options.destination.file, options.input);

    analysis::LoadOptions needs = options.needs();
    needs.details |= std::ranges::any_of(budgets, &report::Budget::needs_details);
    needs.progress = isatty(STDERR_FILENO) ? show_progress : nullptr;
    const analysis::Job job = formats::load_job(options.input, needs);
    for (const std::string& error : job.errors)
        complain(error);
    if (job.is_empty()) {
        for (const std::string& error : job.unbegun)
            complain(error);
        return 1;
    }

    write_report(file.stream(), std::cerr, job, options);
    file.finish();
    return check_budgets(budgets, job, options.files);
}

} // namespace

Subcommand add_report(CLI::App& app) {
    const auto options = std::make_shared<ReportOptions>();
    using report::Format;
    CLI::App* command = app.add_subcommand("report", "Show a recording, finished or not");
    command->add_option("INPUT", options->input, input_help)->required();
    std::vector<std::pair<std::string, const report::View*>> views;
    views.reserve(report::all_views.size());
    for (const report::View* view : report::all_views)
        views.emplace_back(view->name, view);
    add_choice(*command, "--view", options->view, views, "What to show (default: summary)")->type_name("VIEW");
    declare_destination(*command, options->destination,
                        {Format::text, Format::csv, Format::json, Format::html, Format::darshan_text, Format::folded});
    add_switch(*command, "--per-rank", options->files.per_rank, "Keep processes apart");
    declare_filters(*command, options->files);
    add_repeated(*command, "--fail-if", options->budgets,
                 "Exit with status 3 if it holds, as in 'POSIX_OPENS>1000' or 'bytes_written>2G'; may be repeated")
        ->type_name("CONDITION");
    add_switch(*command, "--counters", options->files.counters, "Add Darshan's counters to the files in CSV and JSON");
    add_value(*command, "--top", any_count, setter_of(options->top),
              "Files, ranks or pairs to list in text; 0 for all (default: 20, in the summary 5)");
    return {command, [options] { return report(*options); }};
}

} // namespace iogauge::cli
