#include "command/views/report.hpp"
#include "command/analysis/spelling.hpp"
#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/load/input.hpp"
#include "command/views/tools/budget.hpp"
#include "core/base/typed_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iostream>
#include <unistd.h>

namespace iogauge::cli {
namespace {

struct ReportOptions : report::Request {
    std::vector<std::string> inputs;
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

// Also gives the column to sort by its proper spelling.
void check_view_options(ReportOptions& options) {
    report::ViewOptions& view = options.files;
    const auto require = [](bool is_given, bool fits, const char* message) {
        if (is_given && !fits)
            throw UsageError(message);
    };
    const bool is_by_file_system = options.view == &report::operations_view || options.view == &report::timeline_view;
    require(view.steps, options.view == &report::files_view, "--steps needs --view files");
    require(view.per_file_system, is_by_file_system, "--per-filesystem needs --view operations or --view timeline");
    require(view.reversed, !view.sort.empty(), "--reverse needs --sort");
    const bool is_without_files = options.view == &report::timeline_view || options.view == &report::filesystems_view ||
                                  options.view == &report::processes_view || view.per_file_system;
    require(view.is_filtered(), !is_without_files || !options.budgets.empty() || options.format == Format::html,
            "this view is not kept by file, so --include and --exclude cannot apply; try --view folders");
    const bool has_no_ranks =
        is_by_file_system || options.view == &report::folders_view || options.view == &report::filesystems_view;
    require(view.per_rank, !has_no_ranks || (options.format != Format::text && options.format != Format::csv),
            "this view is not kept by rank, so --per-rank cannot apply; try --view files or --view processes");
    if (view.sort.empty())
        return;
    // These are headings in text, and would otherwise be taken for slips of other columns' names.
    constexpr std::pair<const char*, const char*> headings[] = {
        {"read", "bytes_read"},         {"written", "bytes_written"}, {"time", "seconds"},
        {"elapsed", "elapsed_seconds"}, {"cpu", "cpu_seconds"},       {"memory", "peak_memory"},
        {"metadata", "metadata_calls"}, {"failed", "failures"}};
    for (const auto& [heading, column] : headings)
        if (is_same_word(view.sort, heading))
            view.sort = column;
    const analysis::Job empty;
    std::vector<std::string> names;
    for (const report::Column& column : options.view->table(empty, view).columns)
        if (!column.is_label)
            names.push_back(column.name);
    const auto chosen = std::ranges::find_if(names, [&](const auto& name) { return is_same_word(name, view.sort); });
    if (chosen == names.end()) {
        const std::string suggestion = analysis::suggestion_for(view.sort, names);
        throw UsageError(
            fmt::format("--sort: the {} view has no column '{}'{}", options.view->name, view.sort,
                        suggestion.empty() ? fmt::format("; it has {}", fmt::join(names, ", ")) : suggestion));
    }
    view.sort = *chosen;
}

int report(ReportOptions options) {
    constexpr size_t rows_in_view = 20;
    options.format = options.destination.format();
    options.files.top =
        options.top.value_or(options.view == &report::summary_view ? report::files_in_summary : rows_in_view);
    if (options.files.counters && (options.format == Format::text || options.view != &report::files_view))
        throw UsageError("--counters needs --view files, and --format csv or json");
    check_view_options(options);
    std::vector<report::Budget> budgets;
    for (const std::string& condition : options.budgets) {
        try {
            budgets.emplace_back(condition);
        } catch (const std::invalid_argument& error) {
            throw UsageError(fmt::format("--fail-if '{}': {}", condition, error.what()));
        }
    }
    const std::vector<std::filesystem::path> inputs(options.inputs.begin(), options.inputs.end());
    OutputFile file(options.destination.file, inputs);

    analysis::LoadOptions needs = options.needs();
    needs.details |= std::ranges::any_of(budgets, &report::Budget::needs_details);
    needs.progress = isatty(STDERR_FILENO) ? show_progress : nullptr;
    const analysis::Job job = formats::load_inputs(inputs, needs);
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
    command->add_option("INPUT", options->inputs, std::string(input_help) + "; several are reported as one job")
        ->required();
    std::vector<std::pair<std::string, const report::View*>> views;
    views.reserve(report::all_views.size());
    for (const report::View* view : report::all_views)
        views.emplace_back(view->name, view);
    add_choice(*command, "--view", options->view, views, "What to show (default: summary)")->type_name("VIEW");
    declare_destination(*command, options->destination,
                        {Format::text, Format::csv, Format::json, Format::html, Format::darshan_text, Format::folded});
    add_switch(*command, "--per-rank", options->files.per_rank, "Keep processes apart");
    add_switch(*command, "--per-filesystem", options->files.per_file_system,
               "Keep file systems apart, in the views operations and timeline");
    add_switch(*command, "--steps", options->files.steps, "Say which processes wrote and read each file");
    command
        ->add_option("--sort", options->files.sort,
                     "Order the rows by this column of the view's CSV, the largest first")
        ->type_name("COLUMN");
    add_switch(*command, "--reverse", options->files.reversed, "Turn the order of --sort round");
    declare_filters(*command, options->files);
    add_repeated(*command, "--fail-if", options->budgets,
                 "Exit with status 3 if it holds, as in 'POSIX_OPENS>1000' or 'bytes_written>2G'; may be repeated")
        ->type_name("CONDITION");
    add_switch(*command, "--counters", options->files.counters, "Add Darshan's counters to the files in CSV and JSON");
    add_value(*command, "--top", any_count, setter_of(options->top),
              "Rows to list in text; 0 for all (default: 20, in the summary 5)");
    return {command, [options] { return report(*options); }};
}

} // namespace iogauge::cli
