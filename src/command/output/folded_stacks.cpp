#include "command/output/folded_stacks.hpp"

#include "command/analysis/escape.hpp"

#include <fmt/format.h>

namespace iogauge::report {
namespace {

using analysis::CallSiteRow;
using analysis::Job;
using analysis::SourceLine;

// Flame graphs merge frames by name, so lines and offsets into named functions are left out.
std::string frame_name(const SourceLine& frame) {
    std::string name = frame.function.empty() ? fmt::format("{}:{}", frame.file, frame.line) : frame.function;
    const size_t offset = name.rfind("+0x");
    if (frame.line == 0 && offset != std::string::npos && !frame.file.ends_with('/' + name.substr(0, offset)))
        name.resize(offset);
    std::replace(name.begin(), name.end(), ';', ':');
    return for_terminal(name);
}

} // namespace

void write_folded_stacks(std::ostream& out, const Job& job, const ViewOptions& options) {
    if (job.sites.empty())
        throw std::runtime_error("no call stacks were recorded; to get them, use: iogauge run --stacks -- COMMAND");
    std::map<std::string, uint64_t> weights;
    for (const CallSiteRow& row : job.sites) {
        if (!options.selects(row.path))
            continue;
        std::string line = options.per_rank ? fmt::format("rank {};", row.rank) : "";
        for (auto frame = row.stack.rbegin(); frame != row.stack.rend(); ++frame)
            line += frame_name(*frame) + ';';
        weights[line + row.activity] += job.is_timed() ? row.time : row.calls;
    }
    for (const auto& [line, weight] : weights)
        out << line << ' ' << weight << '\n';
}

} // namespace iogauge::report
