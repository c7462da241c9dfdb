#include "library/runtime/settings.hpp"

#include "core/base/cluster.hpp"
#include "core/base/scheduler.hpp"
#include "core/base/text.hpp"
#include "core/recording/store.hpp"
#include "library/loader/libc.hpp"
#include "library/runtime/inspector.hpp"

#include <sys/auxv.h>

namespace iogauge::runtime {
void Settings::keep(char*& entry) {
    std::string_view variable = entry;
    if (variable_count_ == std::size(variables_) || variable.ends_with('=') ||
        text_used_ + variable.size() + 2 > sizeof text_)
        return;
    char* const copy = text_ + text_used_;
    std::span<char> space(copy, std::end(text_));
    if (std::string_view path = variable; consume(path, variables::output.name) && consume(path, "=")) {
        TextBuilder(space) << variables::output.name << "=";
        space = space.subspan(variable.size() - path.size());
        variable = path;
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

const char* Settings::value_of(const Variable& wanted) const {
    for (std::string_view variable : variables())
        if (consume(variable, wanted.name) && consume(variable, "="))
            return variable.data();
    return nullptr;
}

// A value that is too large gives the largest, and any other bad value gives nothing.
std::optional<uint64_t> Settings::read_value(const Variable& variable) {
    const char* text = value_of(variable);
    if (!text)
        return std::nullopt;
    const ValueRule& rule = variable.rule;
    const auto value = rule.parse(text);
    if (value && rule.allows(*value))
        return value;
    const bool is_too_large = value && *value > rule.most;
    if (unread_count_ < std::size(unread_))
        unread_[unread_count_++] = {&variable, is_too_large ? rule.most : rule.by_default};
    return is_too_large ? std::optional(rule.most) : std::nullopt;
}

uint64_t Settings::read_number(const Variable& variable) {
    return read_value(variable).value_or(variable.rule.by_default);
}

Switch Settings::read_switch(const Variable& variable) {
    const auto value = read_value(variable);
    return !value ? Switch::unset : *value != 0 ? Switch::on : Switch::off;
}

void Settings::record_unread(recording::Store& store) const {
    for (const auto& [variable, used] : std::span(unread_, unread_count_)) {
        char setting[128];
        TextBuilder(setting) << variable->name << "=" << value_of(*variable);
        char buffer[32];
        TextBuilder instead(buffer);
        // The default for SDE depends on the program, and that for memory on the machine, so neither is named.
        if (variable != &variables::sde && variable->rule.allows(used))
            variable->rule.write(instead, used);
        store.append_text(recording::Kind::unread_variable, setting, instead.c_str());
    }
}

// A program that merely links PAPI has this library too, and is not recorded.
const char* Settings::find_job_directory(char* const* variables) {
    JobName name;
    const std::string_view job = name_job(variables, name);
    if (job.empty() || find_variable(variables, "LD_PRELOAD").find("libiogauge.so") == std::string_view::npos)
        return nullptr;
    const std::span<char> space(text_ + text_used_, std::end(text_));
    return !space.empty() && name_job_directory(space, variables, libc::auxiliary_value(AT_EUID), job) ? space.data()
                                                                                                       : nullptr;
}

bool Settings::is_excluded() const {
    const auto* program = reinterpret_cast<const char*>(libc::auxiliary_value(AT_EXECFN));
    const char* list = value_of(variables::exclude);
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

    options = {.level = static_cast<Level>(read_number(variables::level)),
               .file_limit = static_cast<uint32_t>(read_number(variables::max_files)),
               .trace_limit = read_number(variables::trace_limit),
               .stack_depth = static_cast<uint32_t>(read_number(variables::stacks)),
               .memory_budget = read_number(variables::max_memory),
               .watches_faults = read_number(variables::faults) != 0};
    constexpr size_t most_job_bytes = 512;
    job_variables = copy_job_variables(
        all, std::span(text_).subspan(text_used_, std::min(most_job_bytes, sizeof text_ - text_used_)));
    text_used_ += job_variables.size();
    excludes_programs = value_of(variables::exclude) != nullptr;
    process_limit = static_cast<uint32_t>(read_number(variables::max_processes));
    if (options.level != Level::none && !is_excluded() && !(output = value_of(variables::output)))
        is_cluster_wide = (output = find_job_directory(all)) != nullptr;
    if (output)
        read_command_line();
    spill = value_of(variables::spill);
    stdio_hooks = read_switch(variables::stdio_hooks);
    rebinding = read_switch(variables::rebind);
    sde = read_switch(variables::sde);
    python_lines = read_switch(variables::python_lines);
}

} // namespace iogauge::runtime
