// The text of --help, and the messages for words that the parser does not know. The manual page and the shell's
// completion, in packaging/, are made from that text.
#pragma once

#include <CLI/CLI.hpp>

namespace iogauge::cli {

// Call this before subcommands are added, since they inherit from `app`.
void set_up_help(CLI::App& app);

// Throws UsageError unless `word` names a subcommand.
void check_subcommand(const CLI::App& app, const std::string& word);

std::string explain(const CLI::App& app, const CLI::ParseError& error);

} // namespace iogauge::cli
