// Declares options so that they take what people type. Numbers, switches and levels follow a ValueRule, as the
// library's variables do.
#pragma once

#include "core/model/variables.hpp"

#include <CLI/CLI.hpp>

namespace iogauge::cli {

// A mistake on the command line or in a variable. Its message is for the user.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline constexpr ValueRule any_count{ValueRule::count};

using SetNumber = std::function<void(uint64_t)>;

// A floating-point `value` is a duration, and gets seconds.
template <class Value>
SetNumber setter_of(Value& value) {
    return [&value](uint64_t number) {
        if constexpr (std::is_floating_point_v<Value>)
            value = static_cast<Value>(number) / 1e9;
        else
            value = static_cast<Value>(number);
    };
}

std::string text_for(const ValueRule& rule, uint64_t value);

// The rule decides whether the option takes a value, and adds its choices and its default to `help`.
CLI::Option* add_value(CLI::App& app, const std::string& name, const ValueRule& rule, const SetNumber& set,
                       std::string help);
// The same for an option that a variable can stand for. It sets the default at once.
CLI::Option* add_value(CLI::App& app, const std::string& name, const Variable& variable, const SetNumber& set,
                       const std::string& help);
CLI::Option* add_switch(CLI::App& app, const std::string& name, bool& value, const std::string& help);

// `choose` gets the index of the word.
CLI::Option* add_words(CLI::App& app, const std::string& name, const std::vector<std::string>& words,
                       const SetNumber& choose, const std::string& help);

template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& value,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices)
        words.push_back(choice.first);
    return add_words(
        app, name, words, [&value, choices](uint64_t index) { value = choices[index].second; }, help);
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& help);
// Adds --timeout, and sets its default at once.
CLI::Option* add_time_limit(CLI::App& app, double& seconds, uint64_t by_default, const std::string& help);
// Adds -o for a recording's directory.
CLI::Option* add_output_directory(CLI::App& app, std::string& directory, const std::string& help);

// False if the option is absent, or has its value from a variable.
bool was_typed(const CLI::App& app, const CLI::Option* option);

} // namespace iogauge::cli
