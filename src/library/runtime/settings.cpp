#include "library/runtime/settings.hpp"

#include "core/base/cluster.hpp"
#include "core/base/memory_limits.hpp"
#include "core/base/scheduler.hpp"
#include "core/base/text.hpp"
#include "core/recording/layout.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/inspector.hpp"

#include <sys/auxv.h>

namespace iogauge::runtime {
namespace {

Switch parse_switch(const char* value) {
    if (!value)
        return Switch::unset;
    const std::string_view text = value;
    return text == "0" || text == "off" || text == "no" || text == "false" ? Switch::off : Switch::on;
}

} // namespace

void Settings::keep(char*& entry) {
    std::string_view variable = entry;
    constexpr std::string_view output_name = "IOGAUGE_OUTPUT=";
    if (variable_count_ == std::size(variables_) || variable.ends_with('=') ||
        text_used_ + variable.size() + 2 > sizeof text_)
        return;
    char* const copy = text_ + text_used_;
    std::span<char> space(copy, std::end(text_));
    if (consume(variable, output_name)) {
        TextBuilder(space) << output_name;
        space = space.subspan(output_name.size());
        if (!variable.starts_with('/')) {
            if (!own_inspector().working_directory(space.first(space.size() - variable.size() - 1)))
                return;
            space = space.subspan(std::strlen(space.data()));
            space[0] = '/';
            entry = copy; // so that a child which starts in another directory records in the same place
            space = space.subspan(1);
        }
    }
    TextBuilder(space) << variable;
    variables_[variable_count_++] = copy;
    text_used_ += std::strlen(copy) + 1;
}

const char* Settings::value_of(std::string_view name) const {
    for (std::string_view variable : variables())
        if (consume(variable, name) && consume(variable, "="))
            return variable.data();
    return nullptr;
}

// A program that merely links PAPI has this library too, and is not recorded.
const char* Settings::find_job_directory(char* const* variables) {
    const std::string_view job = find_job_fact(variables, JobFact::id);
    if (job.empty() || find_variable(variables, "LD_PRELOAD").find("libiogauge.so") == std::string_view::npos)
        return nullptr;
    const std::span<char> space(text_ + text_used_, std::end(text_));
    return !space.empty() && name_job_directory(space, variables, libc::auxiliary_value(AT_EUID), job) ? space.data()
                                                                                                       : nullptr;
}

bool Settings::is_excluded() const {
    const auto* program = reinterpret_cast<const char*>(libc::auxiliary_value(AT_EXECFN));
    const char* list = value_of("IOGAUGE_EXCLUDE");
    for (std::string_view rest = list && program ? list : ""; !rest.empty();) {
        const size_t length = std::min(rest.find_first_of(",: \t\r\n"), rest.size());
        if (length != 0 && path_matches({rest.data(), length}, program))
            return true;
        rest.remove_prefix(std::min(length + 1, rest.size()));
    }
    return false;
}

const char* Settings::keep_library_path() {
    const std::string_view path = own_path();
    const std::span<char> copy(text_, PATH_MAX);
    if (path.starts_with('/') || !own_inspector().working_directory(copy))
        return path.data();
    TextBuilder(copy.subspan(std::strlen(text_))) << "/" << path;
    text_used_ = std::strlen(text_) + 1;
    return text_;
}

void Settings::read_command_line() {
    // The kernel lays the words out one after another. A program that has changed that is taken as far as it holds.
    const std::span<char* const> words = libc::arguments();
    const auto* program = reinterpret_cast<const char*>(libc::auxiliary_value(AT_EXECFN));
    size_t size = 0;
    for (size_t index = 0;
         index < words.size() && words[0] && words[index] == words[0] + size && size < recording::longest_command_line;
         ++index) {
        size += std::strlen(words[index]) + 1;
        // An interpreter gets its own name, perhaps one option, and then the script's name.
        is_script = is_script || (program && (index == 1 || index == 2) && std::strcmp(words[index], program) == 0 &&
                                  std::strcmp(words[0], program) != 0);
    }
    command_line = {size != 0 ? words[0] : nullptr, size};
}

void Settings::read() {
    library = keep_library_path();
    const bool ignores_variables = !libc::is_supported() || libc::auxiliary_value(AT_SECURE) != 0;
    char** const all = ignores_variables ? nullptr : libc::environment();
    place = find_job_place(all);
    for (char** variable = all; variable && *variable; ++variable)
        if (std::string_view(*variable).starts_with("IOGAUGE_"))
            keep(*variable);

    const auto text = [&](std::string_view name) { return value_of(name) ? value_of(name) : ""; };
    const auto number = [&](std::string_view name, uint32_t otherwise, uint32_t most) {
        return static_cast<uint32_t>(std::min<uint64_t>(parse_count(text(name)).value_or(otherwise), most));
    };
    const bool wants_stacks = parse_switch(value_of("IOGAUGE_STACKS")) == Switch::on;
    options = {.level = parse_level(text("IOGAUGE_LEVEL")).value_or(default_options.level),
               .file_limit = number("IOGAUGE_MAX_FILES", default_file_limit, UINT32_MAX),
               .trace_mib = number("IOGAUGE_TRACE_LIMIT", default_trace_mib, most_trace_mib),
               .stack_depth = number("IOGAUGE_STACKS", wants_stacks ? default_stack_depth : 0, deepest_stack),
               .memory_budget = parse_memory_size(text("IOGAUGE_MAX_MEMORY")).value_or(0)};
    constexpr size_t most_job_bytes = 512;
    job_variables = copy_job_variables(
        all, std::span(text_).subspan(text_used_, std::min(most_job_bytes, sizeof text_ - text_used_)));
    text_used_ += job_variables.size();
    excludes_programs = value_of("IOGAUGE_EXCLUDE") != nullptr;
    process_limit = number("IOGAUGE_MAX_PROCESSES", default_process_limit, UINT32_MAX);
    if (options.level != Level::none && !is_excluded() && !(output = value_of("IOGAUGE_OUTPUT")))
        is_cluster_wide = (output = find_job_directory(all)) != nullptr;
    if (output)
        read_command_line();
    spill = value_of("IOGAUGE_SPILL");
    stdio_hooks = parse_switch(value_of("IOGAUGE_STDIO_HOOKS"));
    rebinding = parse_switch(value_of("IOGAUGE_REBIND"));
    sde = parse_switch(value_of("IOGAUGE_SDE"));
}

} // namespace iogauge::runtime
