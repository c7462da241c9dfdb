// The subcommands. Each one's file declares its options and holds its code.
#pragma once

#include "command/output/complain.hpp"

#include <CLI/CLI.hpp>
#include <span>

namespace iogauge::cli {

inline constexpr int usage_error = 2;
inline constexpr int budget_broken = 3;

struct Subcommand {
    const CLI::App* parser;
    // Call after parsing. Returns the exit status, or throws an error whose message is for the user.
    std::function<int()> execute;
};

// `unparsed` are the words from the first "--" on, which the parser is not given.
Subcommand add_run(CLI::App& app, std::span<char*> parsed, std::span<char*> unparsed);
Subcommand add_attach(CLI::App& app);
Subcommand add_report(CLI::App& app);
Subcommand add_diff(CLI::App& app);
Subcommand add_top(CLI::App& app);
Subcommand add_export(CLI::App& app);
Subcommand add_collect(CLI::App& app);
Subcommand add_jobs(CLI::App& app);
Subcommand add_metrics(CLI::App& app);
Subcommand add_events(CLI::App& app);
Subcommand add_views(CLI::App& app);

} // namespace iogauge::cli
