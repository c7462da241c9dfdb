#include "library/intercept/child_environment.hpp"

#include "library/intercept/sandbox.hpp"
#include "library/loader/libc.hpp"

#include <unistd.h>

namespace iogauge::intercept {
namespace {

constexpr std::string_view preload_name = "LD_PRELOAD=";

// Empty if the variable does not name the library.
std::string_view library_item(std::string_view variable) {
    if (!consume(variable, preload_name))
        return {};
    for (std::string_view item; !(item = take_preload_item(variable)).empty();)
        if (names_library(item))
            return item;
    return {};
}

// This buffer is static because other threads may keep a pointer to the variable after `environ` has been restored.
constinit char shells_preload[2 * PATH_MAX] IOGAUGE_APART = {};

} // namespace

ChildEnvironment::ChildEnvironment(const Executable& program, char* const* variables) : variables_(variables) {
    start_library();
    if (!read_variables() || !preload_)
        return;
    choose_item(program);
    const bool is_left_out = changes_item_ && new_item_.empty();
    adds_settings_ = !is_left_out && !has_output_ && monitor.settings.output && !monitor.settings.is_cluster_wide;
}

// Returns false if a pointer is invalid. The real call then reports the error.
bool ChildEnvironment::read_variables() {
    kernel::Readability memory;
    for (; memory.holds(&variables_[count_], sizeof(char*)); ++count_) {
        const char* text = variables_[count_];
        if (!text || !memory.holds(text, 1))
            return !text;
        if (text[0] != 'L' && text[0] != 'I')
            continue;
        if (!memory.holds_text(text))
            return false;
        has_output_ = has_output_ || std::string_view(text).starts_with("IOGAUGE_OUTPUT=");
        if (!library_item(text).empty())
            preload_ = &variables_[count_];
    }
    return false;
}

void ChildEnvironment::choose_item(const Executable& program) {
    const std::string_view item = library_item(*preload_);
    const bool is_for_any_platform = item.ends_with(any_platform_suffix);
    const bool is_whole_path = item.starts_with('/') && item.find('$') == std::string_view::npos;
    // Only the loader can resolve an item that is not a plain absolute path, so use the path that it found for this
    // process.
    const std::string_view library = is_whole_path ? item : monitor.settings.library;

    const bool is_loadable = !filter_could_harm_children() && can_be_preloaded(library);
    Platform platform = Platform::own;
    if (is_loadable && !is_for_any_platform && kernel::Readability().holds_text(program.path))
        platform = runtime::fork_gate.holds_record_locks ? Platform::unknown : platform_of(program);
    const bool is_foreign = platform == Platform::other;
    if (platform != Platform::own && has_platform_names(library))
        new_suffix_ = any_platform_suffix;
    // A relative path no longer finds the library once the program has changed directory.
    const bool is_relative = !item.starts_with('/') && item.find('/') != std::string_view::npos;
    const bool is_lost = is_relative && !is_for_any_platform && !can_be_preloaded(item);
    const bool is_left_out = !is_loadable || (is_foreign && new_suffix_.empty());
    changes_item_ = is_left_out || is_lost || !new_suffix_.empty();
    new_item_ = is_left_out ? "" : library;
    if ((!is_loadable || is_foreign) && (enter(nullptr) || load(runtime::fork_gate.generation) != 0))
        monitor.process.store.note(recording::unmeasured_program);
}

size_t ChildEnvironment::preload_size() const {
    return changes_item_ ? std::strlen(*preload_) + new_item_.size() + new_suffix_.size() + 1 : 0;
}

size_t ChildEnvironment::size() const {
    if (!changes_item_ && !adds_settings_)
        return 0;
    return (count_ + monitor.settings.variables().size() + 1) * sizeof(char*) + preload_size();
}

bool ChildEnvironment::write_preload(std::span<char> text) const {
    TextBuilder out(text);
    out << preload_name;
    std::string_view separator;
    bool has_library = new_item_.empty();
    std::string_view rest = *preload_ + preload_name.size();
    for (std::string_view item; !(item = take_preload_item(rest)).empty();) {
        if (!names_library(item))
            out << std::exchange(separator, ":") << item;
        else if (!std::exchange(has_library, true))
            out << std::exchange(separator, ":") << new_item_ << new_suffix_;
    }
    return !separator.empty();
}

char* const* ChildEnvironment::build(void* memory) const {
    char** out = static_cast<char**>(memory);
    char* const preload = static_cast<char*>(memory) + size() - preload_size();
    for (char* const& variable : std::span(variables_, count_)) {
        if (!changes_item_ || &variable != preload_)
            *out++ = variable;
        else if (write_preload({preload, preload_size()}))
            *out++ = preload;
    }
    if (adds_settings_)
        out = std::ranges::copy(monitor.settings.variables(), out).out;
    *out = nullptr;
    return static_cast<char**>(memory);
}

ShellEnvironment::ShellEnvironment() {
    const ChildEnvironment child({.path = "/bin/sh"}, __environ);
    if (!child.changes_item_ || child.preload_size() > sizeof shells_preload || *child.preload_ == shells_preload)
        return;
    child.write_preload(shells_preload);
    original_ = exchange(const_cast<char*&>(*child.preload_), shells_preload);
}

ShellEnvironment::~ShellEnvironment() {
    for (char** variable = original_ ? __environ : nullptr; variable && *variable; ++variable)
        replace_if(*variable, shells_preload, original_);
}

std::string_view search_path() {
    const std::string_view path = find_variable(libc::environment(), "PATH");
    return path.data() ? path : "/bin:/usr/bin";
}

} // namespace iogauge::intercept
