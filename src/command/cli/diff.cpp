#include "command/cli/output_file.hpp"
#include "command/cli/shared_options.hpp"
#include "command/cli/subcommands.hpp"
#include "command/load/input.hpp"
#include "command/views/report.hpp"
#include "command/views/tools/comparison.hpp"

#include <cstring>
#include <fmt/format.h>
#include <iostream>

namespace iogauge::cli {
namespace {

struct DiffOptions {
    std::string a;
    std::string b;
    std::string output;
    report::Format format = report::Format::text;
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
    std::optional<OutputFile> file;
    std::error_code ignored;
    if (!options.output.empty())
        file.emplace(options.output,
                     std::filesystem::equivalent(options.output, options.a, ignored) ? options.a : options.b);
    const analysis::Job a = load(options.a);
    const analysis::Job b = load(options.b);

    std::ios::sync_with_stdio(false);
    report::write_comparison(file ? file->stream() : std::cout, std::cerr, a, b, options.files, options.format);
    if (file)
        file->finish();
    else if (!std::cout.flush())
        throw std::runtime_error(fmt::format("cannot write the comparison: {}", std::strerror(errno)));
    return a.errors.empty() && b.errors.empty() ? 0 : 1;
}

} // namespace

Subcommand add_diff(CLI::App& app) {
    const auto options = std::make_shared<DiffOptions>();
    using report::Format;
    CLI::App* command = app.add_subcommand("diff", "Show what changed between two runs, by file and by MPI function");
    command->add_option("A", options->a, input_help)->required();
    command->add_option("B", options->b, "The later one")->required();
    add_choice(*command, "--format", options->format,
               {{"text", Format::text}, {"csv", Format::csv}, {"json", Format::json}},
               "How to show it (default: text)");
    command->add_option("-o,--output", options->output, "Write here instead of to standard output")->type_name("FILE");
    declare_filters(*command, options->files);
    options->files.top = 20;
    command->add_option("--top", options->files.top, "Files or functions to list in text; 0 for all")
        ->capture_default_str()
        ->type_name("N");
    return {command, [options] { return diff(*options); }};
}

} // namespace iogauge::cli
