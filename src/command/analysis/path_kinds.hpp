// Tells the files that belong to the system or to a language from a job's own.
#pragma once

#include <string_view>

namespace iogauge::analysis {

bool is_system_file(std::string_view path);

} // namespace iogauge::analysis
