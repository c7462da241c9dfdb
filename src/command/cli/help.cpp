#include "command/cli/help.hpp"

#include "command/analysis/spelling.hpp"
#include "command/cli/option_kinds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::cli {
namespace {

// Writes a term, and its meaning in a column beside it.
std::string entry(const std::string& term, const std::string& meaning) {
    constexpr size_t column = 26;
    constexpr size_t width = 100;
    std::string text;
    std::string line = "  " + term + " ";
    bool has_words = false;
    std::istringstream words(meaning);
    for (std::string word; words >> word; has_words = true) {
        if (has_words ? line.size() + 1 + word.size() > width : line.size() >= column) {
            text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
            line.clear();
        }
        line.resize(std::max(line.size() + 1, column), ' ');
        line += word;
    }
    return text + line + "\n";
}

std::string term_of(const CLI::Option& option) {
    if (option.get_positional())
        return option.get_name() + (option.get_expected_max() > 1 ? "..." : "");
    std::string term;
    for (const std::string& letter : option.get_snames())
        term += "-" + letter + ", ";
    term += option.get_name() + option.get_option_text();
    // The parser appends a description of each check to the value's name.
    const std::string value = option.get_type_name();
    return option.get_expected_max() == 0 ? term : term + " " + value.substr(0, value.find(':'));
}

std::string without_short_name(const std::string& term) {
    return term.starts_with('-') ? term.substr(term.find("--")) : term;
}

std::string meaning_of(const CLI::Option& option) {
    const std::string variable = option.get_envname();
    return option.get_description() + (variable.empty() ? "." : ". Variable: " + variable);
}

std::string full_name(const CLI::App& app) {
    return app.get_parent() ? full_name(*app.get_parent()) + " " + app.get_name() : "iogauge";
}

class HelpForUsers : public CLI::FormatterBase {
public:
    std::string make_help(const CLI::App* app, std::string, CLI::AppFormatMode) const override {
        std::string usage = full_name(*app) + (app->get_subcommands({}).empty() ? "" : " SUBCOMMAND");
        std::string arguments;
        std::string options;
        for (const CLI::Option* option : app->get_options()) {
            if (option->get_group().empty())
                continue;
            const std::string term = term_of(*option);
            (option->get_positional() ? arguments : options) += entry(term, meaning_of(*option));
            if (option->get_required() || option->get_positional())
                usage += option->get_required() ? " " + without_short_name(term) : " [" + term + "]";
        }
        std::string subcommands;
        for (const CLI::App* subcommand : app->get_subcommands({}))
            subcommands += entry(subcommand->get_name(), subcommand->get_description() + ".");

        std::string text = fmt::format("Usage: {} [OPTIONS]{}\n\n{}.\n", usage,
                                       app->get_prefix_command() ? " -- COMMAND..." : "", app->get_description());
        for (const auto& [heading, entries] :
             {std::pair{"Arguments", &arguments}, {"Subcommands", &subcommands}, {"Options", &options}})
            if (!entries->empty())
                text += fmt::format("\n{}:\n{}", heading, *entries);
        return app->get_footer().empty() ? text : text + "\n" + app->get_footer() + "\n";
    }
};

// Returns the first word that looks like an option and is none of the subcommand's.
std::optional<std::string> unknown_option(const CLI::App& command) {
    for (const std::string& word : command.remaining()) {
        if (word.starts_with('-') && word.find_first_not_of('-') != std::string::npos)
            return word.substr(0, word.find('='));
        if (word == "--" || command.get_prefix_command()) // The words that follow are not ours.
            break;
    }
    return std::nullopt;
}

// The parser says "--top: 1 required N missing" and "--view: At Most 1 required but received 2".
std::string in_plain_words(const std::string& message) {
    const std::string option = message.substr(0, message.find(':'));
    if (message.starts_with(option + ": 1 required"))
        return option + " needs a value";
    // Newer releases of the parser spell the second in lower case.
    const bool is_repeated =
        message.starts_with(option + ": At Most 1 ") || message.starts_with(option + ": At most 1 ");
    return is_repeated ? option + " may be given only once" : message;
}

} // namespace

void set_up_help(CLI::App& app) {
    app.formatter(std::make_shared<HelpForUsers>());
    app.set_help_flag("-h,--help", "Show this help");
}

void check_subcommand(const CLI::App& app, const std::string& word) {
    std::vector<std::string> names;
    for (const CLI::App* subcommand : app.get_subcommands({})) {
        if (subcommand->check_name(word))
            return;
        names.push_back(subcommand->get_name());
    }
    const std::string suggestion = analysis::suggestion_for(word, names);
    throw UsageError(
        fmt::format("unknown subcommand '{}'{}", word,
                    suggestion.empty() ? fmt::format("; choose one of: {}", fmt::join(names, ", ")) : suggestion));
}

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
    if (!app.get_subcommands().empty())
        return explain(*app.get_subcommands().front(), error);
    const std::string see_help = fmt::format("; see {} --help", full_name(app));
    const auto unknown = unknown_option(app);
    if (!unknown)
        return in_plain_words(error.what()) + see_help;
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options())
        if (option->nonpositional() && !option->get_group().empty())
            names.push_back(option->get_name());
    const std::string suggestion = analysis::suggestion_for(*unknown, names);
    return fmt::format("unknown option '{}'{}", *unknown, suggestion.empty() ? see_help : suggestion);
}

} // namespace iogauge::cli
