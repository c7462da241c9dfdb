// Whose code a frame is in, as far as names can tell.
#pragma once

#include "command/analysis/trace/trace.hpp"

namespace iogauge::analysis {

// The owners are in order of preference: a call site is shown at the innermost frame of the first owner that appears in
// its stack.
enum class Owner : uint8_t {
    script, // a line of the user's own Python code
    script_without_file,
    user,
    package,    // a named function in one of the system's libraries, other than those for I/O and languages
    plain_user, // the user's code, of which neither the line nor a telling name is known
    library,
    libc,
    monitor,
};

Owner owner_of_module(std::string_view path);
// For a frame in one of the user's modules, which may have code from headers and static libraries.
Owner owner_of_line(const SourceLine& line);
Owner owner_of_python_file(std::string_view path);
bool is_python_interpreter(std::string_view module_path);
// For a frame without a line. `name` is empty if its function is unknown.
Owner owner_of_symbol(Owner of_module, std::string_view name, bool module_holds_libc);

} // namespace iogauge::analysis
