#include "command/analysis/findings/findings.hpp"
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
    std::vector<std::string> maps;
};

// A folder's name may hold an equals sign too, so one that is followed by a slash is taken first.
std::pair<std::string, std::string> folders_in(const std::string& map) {
    const size_t sign = map.find("=/") != std::string::npos ? map.find("=/") : map.find('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == map.size())
        throw UsageError(fmt::format("--map: '{}' is not two folders, as in /scratch/run1=/scratch/run2", map));
    const auto folder = [](const std::string& typed) {
        std::string path = std::filesystem::absolute(typed).lexically_normal();
        path.erase(path.find_last_not_of('/') + 1);
        return path;
    };
    return {folder(map.substr(0, sign)), folder(map.substr(sign + 1))};
}

analysis::Job load(const std::string& input) {
    analysis::Job job = formats::load_job(input, analysis::for_findings({}));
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
    std::vector<std::pair<std::string, std::string>> maps;
    std::ranges::transform(options.maps, std::back_inserter(maps), folders_in);
    OutputFile file(output, {options.a, options.b});
    analysis::Job a = load(options.a);
    analysis::Job b = load(options.b);
    for (const auto& [from, to] : maps)
        for (analysis::Job* job : {&a, &b})
            report::map_prefix(*job, from, to);

    report::write_comparison(file.stream(), std::cerr, a, b, options.files, format);
    file.finish();
    return a.errors.empty() && b.errors.empty() ? 0 : 1;
}

} // namespace

Subcommand add_diff(CLI::App& app) {
    const auto options = std::make_shared<DiffOptions>();
    CLI::App* command =
        app.add_subcommand("diff", "Show what changed between two runs: findings, folders, files and MPI");
    command->add_option("A", options->a, input_help)->required();
    command->add_option("B", options->b, "The later run, in any of those forms")->required();
    declare_destination(*command, options->destination, {diff_formats.begin(), diff_formats.end()});
    declare_filters(*command, options->files);
    add_repeated(*command, "--map", options->maps, "Take what lies in the folder OLD as lying in NEW; may be repeated")
        ->type_name("OLD=NEW");
    options->files.top = rows_to_list.by_default;
    add_value(*command, "--top", rows_to_list, setter_of(options->files.top),
              "Rows of each kind to list in text; 0 for all");
    return {command, [options] { return diff(*options); }};
}

} // namespace iogauge::cli
