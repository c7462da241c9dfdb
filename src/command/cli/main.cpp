#include "command/cli/help.hpp"
#include "command/cli/option_kinds.hpp"
#include "command/cli/subcommands.hpp"
#include "core/base/typed_text.hpp"
#include "generated_parts.hpp"

namespace iogauge::cli {
namespace {

constexpr const char* examples = R"(For example:
  iogauge run -o results -- ./app input.dat
  iogauge report results --view files
  iogauge report results -o report.html

`iogauge SUBCOMMAND --help` describes a subcommand. Options and their values may have any letter case.)";

int dispatch(std::span<char*> words) {
    const bool is_run = words.size() > 1 && is_same_word(words[1], "run");
    const auto is_separator = [&](std::string_view word) { return is_run && word == "--"; };
    const size_t own_words = std::find_if(words.begin(), words.end(), is_separator) - words.begin();

    CLI::App app("Counts what a program's I/O and MPI calls did and cost", "iogauge");
    app.ignore_case()->option_defaults()->ignore_case();
    set_up_help(app);
    app.set_version_flag("--version", "iogauge " IOGAUGE_VERSION "\n" IOGAUGE_PARTS,
                         "Show the version, and which optional parts are in");
    app.require_subcommand(0, 1);
    const Subcommand subcommands[] = {add_run(app, words.first(own_words), words.subspan(own_words)),
                                      add_attach(app),
                                      add_report(app),
                                      add_diff(app),
                                      add_top(app),
                                      add_export(app),
                                      add_collect(app),
                                      add_jobs(app),
                                      add_metrics(app),
                                      add_events(app),
                                      add_views(app)};
    app.footer(examples); // Subcommands that are added later would inherit it.

    const bool wants_help = words.size() > 1 && is_same_word(words[1], "help");
    CLI::App* named = &app;
    for (size_t name = wants_help ? 2 : 1;
         name < words.size() && words[name][0] != '-' && !named->get_subcommands({}).empty(); ++name) {
        check_subcommand(*named, words[name]);
        named = named->get_subcommand(words[name]);
    }
    if (wants_help) {
        std::cout << named->help();
        return 0;
    }
    try {
        app.parse(static_cast<int>(own_words), words.data());
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0)
            return app.exit(error);
        throw UsageError(explain(app, error));
    }

    for (const Subcommand& subcommand : subcommands)
        if (*subcommand.parser)
            return subcommand.execute();
    std::cerr << app.help();
    return usage_error;
}

} // namespace

} // namespace iogauge::cli

int main(int argc, char** argv) {
    try {
        return iogauge::cli::dispatch({argv, static_cast<size_t>(argc)});
    } catch (const iogauge::cli::UsageError& error) {
        iogauge::cli::complain(error.what());
        return iogauge::cli::usage_error;
    } catch (const std::exception& error) {
        iogauge::cli::complain(error.what());
        return 1;
    }
}
