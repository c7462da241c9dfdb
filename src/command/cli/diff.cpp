#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/load/input.hpp"
#include "command/views/report.hpp"
#include "command/views/tools/comparison.hpp"

#include <fmt/format.h>
#include <iostream>

namespace iogauge::cli {
namespace {

using report::Format;

constexpr std::array diff_formats{Format::text, Format::csv, Format::json};
constexpr ValueRule rows_to_list{ValueRule::count, 20};

struct DiffOptions {
    std::string a;
    std::string b;
    Destination destination;
    report::ViewOptions files;
};

analysis::Job load(const std::string& input) {
    analysis::Job job = formats::load_job(input, {});
    if (job.is_empty())
        throw std::runtime_error(job.why_empty());
    for (const std::string& error : job.errors)
        complain(error);
    return job;
}

int diff(const DiffOptions& options) {
    const std::string& output = options.destination.file;
    const Format format = options.destination.format();
    if (std::ranges::count(diff_formats, format) == 0)
        throw UsageError(fmt::format("diff cannot write the format that the name '{}' stands for; end it in .txt, .csv "
                                     "or .json, or give --format",
                                     output));
    std::error_code ignored;
    OutputFile file(output, std::filesystem::equivalent(output, options.a, ignored) ? options.a : options.b);
    const analysis::Job a = load(options.a);
    const analysis::Job b = load(options.b);

    report::write_comparison(file.stream(), std::cerr, a, b, options.files, format);
    file.finish();
    return a.errors.empty() && b.errors.empty() ? 0 : 1;
}

} // namespace

Subcommand add_diff(CLI::App& app) {
    const auto options = std::make_shared<DiffOptions>();
    CLI::App* command = app.add_subcommand("diff", "Show what changed between two runs, by file and by MPI function");
    command->add_option("A", options->a, input_help)->required();
    command->add_option("B", options->b, "The later run, in any of those forms")->required();
    declare_destination(*command, options->destination, {diff_formats.begin(), diff_formats.end()});
    declare_filters(*command, options->files);
    options->files.top = rows_to_list.by_default;
    add_value(*command, "--top", rows_to_list, setter_of(options->files.top),
              "Files or functions to list in text; 0 for all");
    return {command, [options] { return diff(*options); }};
}

} // namespace iogauge::cli
