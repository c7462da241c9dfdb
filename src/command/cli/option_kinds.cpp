#include "command/cli/option_kinds.hpp"

#include "command/analysis/spelling.hpp"
#include "core/base/typed_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::cli {
namespace {

// `read` throws std::invalid_argument with the end of a sentence whose subject is the value.
CLI::Option* read_with(CLI::App& app, CLI::Option* option, const std::function<void(const std::string&)>& read) {
    return option->each([&app, option, read](const std::string& text) {
        // The parser hands over the variables of every subcommand, also of those that were not asked for.
        if (!app.parsed() || app.get_help_ptr()->count() != 0)
            return;
        try {
            read(text);
        } catch (const std::invalid_argument& error) {
            throw UsageError(fmt::format("{}: '{}' {}",
                                         was_typed(app, option) ? option->get_name() : option->get_envname(), text,
                                         error.what()));
        }
    });
}

std::string none_of(const std::vector<std::string>& words, std::string_view typed) {
    return fmt::format("is none of: {}{}", fmt::join(words, ", "), analysis::suggestion_for(typed, words));
}

std::string with_choices(const std::string& help, const std::vector<std::string>& words) {
    // The shell's completion looks for these words.
    return fmt::format("{}. One of: {}", help, fmt::join(words, ", "));
}

std::vector<std::string> words_of(const ValueRule& rule) {
    return {rule.choices().begin(), rule.choices().end()};
}

std::string why_unreadable(const ValueRule& rule, std::string_view typed) {
    switch (rule.type) {
    case ValueRule::on_off:
        return "is neither on nor off";
    case ValueRule::id:
        return "is not a number";
    case ValueRule::count:
        return "is not a whole number such as 500 or 10K";
    case ValueRule::depth:
        return "is neither a number of frames, nor on or off";
    case ValueRule::size:
        return "is not a size such as 512M or 2G";
    case ValueRule::duration:
        return "is not a time such as 500ms, 10s or 2min";
    default:
        return none_of(words_of(rule), typed);
    }
}

} // namespace

bool was_typed(const CLI::App& app, const CLI::Option* option) {
    // The parser puts a variable's value among the results, but not in the order of the words.
    return std::ranges::count(app.parse_order(), option) != 0;
}

std::string text_for(const ValueRule& rule, uint64_t value) {
    std::array<char, 32> buffer{};
    TextBuilder text(buffer);
    rule.write(text, value);
    return text.c_str();
}

CLI::Option* add_value(CLI::App& app, const std::string& name, const ValueRule& rule, const SetNumber& set,
                       std::string help) {
    const bool is_choice = !rule.choices().empty();
    if (is_choice || rule.by_default != 0)
        help += fmt::format(" (default: {})", text_for(rule, rule.by_default));
    if (is_choice)
        help = with_choices(help, words_of(rule));
    const bool is_flag = rule.type == ValueRule::on_off || rule.type == ValueRule::depth;
    CLI::Option* option = is_flag ? app.add_flag(name)->description(help)
                                  : app.add_option(name, CLI::callback_t(), help)
                                        ->type_name(rule.type == ValueRule::size       ? "SIZE"
                                                    : rule.type == ValueRule::duration ? "TIME"
                                                                                       : "N");
    if (rule.type == ValueRule::depth)
        option->option_text("[=N]");
    return read_with(app, option, [rule, set](const std::string& text) {
        const auto value = rule.parse(text);
        if (!value)
            throw std::invalid_argument(why_unreadable(rule, text));
        if (*value < rule.least)
            throw std::invalid_argument("is too small; the least is " + text_for(rule, rule.least));
        if (*value > rule.most)
            throw std::invalid_argument("is too large; the most is " + text_for(rule, rule.most));
        set(*value);
    });
}

CLI::Option* add_value(CLI::App& app, const std::string& name, const Variable& variable, const SetNumber& set,
                       const std::string& help) {
    set(variable.rule.by_default);
    return add_value(app, name, variable.rule, set, help)->envname(variable.name);
}

CLI::Option* add_switch(CLI::App& app, const std::string& name, bool& value, const std::string& help) {
    return add_value(app, name, ValueRule{ValueRule::on_off}, setter_of(value), help);
}

CLI::Option* add_words(CLI::App& app, const std::string& name, const std::vector<std::string>& words,
                       const SetNumber& choose, const std::string& help) {
    CLI::Option* option = app.add_option(name, CLI::callback_t(), with_choices(help, words));
    return read_with(app, option, [words, choose](const std::string& text) {
        const auto found =
            std::ranges::find_if(words, [&](const std::string& word) { return is_same_word(trimmed(text), word); });
        if (found == words.end())
            throw std::invalid_argument(none_of(words, text));
        choose(found - words.begin());
    });
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& help) {
    return app.add_option(name, help)
        ->each([&values](const std::string& value) { values.push_back(value); })
        ->take_all();
}

CLI::Option* add_time_limit(CLI::App& app, double& seconds, uint64_t by_default, const std::string& help) {
    constexpr uint64_t second = 1'000'000'000;
    seconds = static_cast<double>(by_default);
    const ValueRule rule{ValueRule::duration, by_default * second, second / 1000, 1'000'000 * second};
    return add_value(app, "--timeout", rule, setter_of(seconds), help)->type_name("SECONDS");
}

CLI::Option* add_output_directory(CLI::App& app, std::string& directory, const std::string& help) {
    CLI::Option* option = app.add_option("-o,--output", CLI::callback_t(), help)->type_name("DIR");
    return read_with(app, option, [&directory](const std::string& text) {
        if (text == "-")
            throw std::invalid_argument("stands for standard output, but a recording is a directory; name one");
        directory = text;
    });
}

} // namespace iogauge::cli
