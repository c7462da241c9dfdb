#include "runtime/settings.hpp"

#include "base/loaded_object.hpp"
#include "base/text.hpp"
#include "runtime/file_table.hpp"
#include "runtime/inspector.hpp"

#include <sys/auxv.h>
#include <unistd.h>

namespace iogauge::runtime {
namespace {

char** environment() {
    if (environ)
        return environ;
    // A call from .preinit_array comes before libc has set `environ`. The stack starts with argc, argv and envp.
    auto* const* stack = static_cast<char** const*>(find_symbol("__libc_stack_end"));
    return stack ? *stack + reinterpret_cast<uintptr_t>((*stack)[0]) + 2 : nullptr;
}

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
    std::span<char> room(copy, std::end(text_));
    if (consume(variable, output_name)) {
        TextBuilder(room) << output_name;
        room = room.subspan(output_name.size());
        if (!variable.starts_with('/')) {
            if (!own_inspector().working_directory(room.first(room.size() - variable.size() - 1)))
                return;
            room = room.subspan(std::strlen(room.data()));
            room[0] = '/';
            entry = copy; // so that a child which starts in another directory records in the same place
            room = room.subspan(1);
        }
    }
    TextBuilder(room) << variable;
    variables_[variable_count_++] = copy;
    text_used_ += std::strlen(copy) + 1;
}

const char* Settings::value_of(std::string_view name) const {
    for (std::string_view variable : variables())
        if (consume(variable, name) && consume(variable, "="))
            return variable.data();
    return nullptr;
}

void Settings::read() {
    const bool privileged = getauxval(AT_SECURE) != 0;
    char** const all = privileged ? nullptr : environment();
    place = find_job_place(all);
    for (char** variable = all; variable && *variable; ++variable)
        if (std::string_view(*variable).starts_with("IOGAUGE_"))
            keep(*variable);

    const char* level_name = value_of("IOGAUGE_LEVEL");
    const char* limit = value_of("IOGAUGE_MAX_FILES");
    level = parse_level(level_name ? level_name : "").value_or(Level::time);
    output = level == Level::none ? nullptr : value_of("IOGAUGE_OUTPUT");
    spill = value_of("IOGAUGE_SPILL");
    file_limit = std::min<uint64_t>(parse_count(limit ? limit : "").value_or(default_file_limit), UINT32_MAX);
    stdio_hooks = parse_switch(value_of("IOGAUGE_STDIO_HOOKS"));
    rebinding = parse_switch(value_of("IOGAUGE_REBIND"));
    sde = parse_switch(value_of("IOGAUGE_SDE"));
}

} // namespace iogauge::runtime
