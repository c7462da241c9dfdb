#include "command/cli/subcommands.hpp"
#include "generated_parts.hpp"

namespace iogauge::cli {
namespace {

constexpr const char* overview = R"(Counts what a program's I/O and MPI calls did and cost.

  iogauge run -o results -- ./app input.dat
  iogauge report results --view files
)";

int dispatch(std::span<char*> words) {
    const bool is_run = words.size() > 1 && std::string_view(words[1]) == "run";
    const auto is_separator = [&](std::string_view word) { return is_run && word == "--"; };
    const size_t own_words = std::find_if(words.begin(), words.end(), is_separator) - words.begin();

    CLI::App app(overview, "iogauge");
    app.set_version_flag("--version", "iogauge " IOGAUGE_VERSION "\n" IOGAUGE_PARTS);
    app.require_subcommand(0, 1);
    const Subcommand subcommands[] = {add_run(app, words.first(own_words), words.subspan(own_words)),
                                      add_attach(app),
                                      add_report(app),
                                      add_diff(app),
                                      add_top(app),
                                      add_export(app),
                                      add_collect(app),
                                      add_events(app)};
    try {
        app.parse(static_cast<int>(own_words), words.data());
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0)
            return app.exit(error);
        complain(std::string(error.what()) + "; see --help");
        return usage_error;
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
    } catch (const std::exception& error) {
        iogauge::cli::complain(error.what());
        return 1;
    }
}
