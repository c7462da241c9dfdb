#include "command/cli/commands.hpp"
#include "command/cli/output_file.hpp"
#include "command/load/input.hpp"
#include "command/views/tools/comparison.hpp"

#include <cstring>
#include <fmt/format.h>
#include <iostream>

namespace iogauge::cli {
namespace {

analysis::Job load(const std::string& input) {
    analysis::Job job = formats::load_job(input, {});
    if (job.is_empty())
        throw std::runtime_error(job.why_empty());
    for (const std::string& error : job.errors)
        complain(error);
    return job;
}

} // namespace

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

} // namespace iogauge::cli
