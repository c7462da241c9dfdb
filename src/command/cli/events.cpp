#include "command/cli/subcommands.hpp"
#include "core/base/text.hpp"
#include "core/model/event.hpp"

#include <fmt/format.h>

namespace iogauge::cli {
namespace {

int list_events(const std::string& pattern) {
    // Qualifiers and the component's prefix are allowed, so that a name can be pasted as it is.
    const size_t prefix = pattern.find(":::");
    std::string glob = pattern.substr(prefix == std::string::npos ? 0 : prefix + 3);
    glob = glob.substr(0, glob.find(':'));
    std::transform(glob.begin(), glob.end(), glob.begin(), [](unsigned char letter) { return std::toupper(letter); });
    if (glob.find_first_of("*?[") == std::string::npos)
        glob = "*" + glob + "*";

    bool found = false;
    for (const Event& event : all_events()) {
        if (!path_matches(glob, event.name))
            continue;
        found = true;
        fmt::print("iogauge:::{:<30} {:<11} {}\n", event.name, unit_name(event.unit), event.description);
    }
    if (!found)
        throw std::runtime_error(fmt::format("unknown event '{}'; `iogauge events` lists them all", pattern));
    return 0;
}

} // namespace

Subcommand add_events(CLI::App& app) {
    const auto pattern = std::make_shared<std::string>();
    CLI::App* command = app.add_subcommand("events", "List the PAPI events");
    command->add_option("PATTERN", *pattern, "Part of a name, or a glob");
    return {command, [pattern] { return list_events(*pattern); }};
}

} // namespace iogauge::cli
