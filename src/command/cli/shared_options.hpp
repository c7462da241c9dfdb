// Options, and kinds of option, that several subcommands have.
#pragma once

#include "command/launch/record_options.hpp"

#include <CLI/CLI.hpp>

namespace iogauge::report {
struct ViewOptions;
}

namespace iogauge::cli {

inline constexpr const char* input_help = "A recording's directory, or a Darshan, CLOG2 or tlog file";

template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices)
        names.push_back(choice.first);
    const auto choose = [&value, choices](const std::string& chosen) {
        for (const auto& choice : choices)
            if (choice.first == chosen)
                value = choice.second;
    };
    return app.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(names))->type_name("");
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& help);
void declare_filters(CLI::App& app, report::ViewOptions& files);
void declare_recording(CLI::App& app, RecordOptions& options);

} // namespace iogauge::cli
