// Short names for C++ functions, whose signatures can run to thousands of characters.
#pragma once

#include "command/output/table.hpp"

namespace iogauge::report::html {

// Leaves out the arguments of templates and the parameters, as in `Archive<…>::save(…) const`. A signature that is
// short enough already is returned as it is.
std::string short_name(std::string_view signature);

// Adds the column `short_function`, which is empty unless it differs from the column `function`.
Table with_short_names(Table table);

} // namespace iogauge::report::html
