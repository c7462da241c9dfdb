// The extended attribute in which Lustre gives a file's layout.
#pragma once

#include "command/analysis/stripes.hpp"

namespace iogauge::formats::lustre {

inline constexpr const char* attribute_name = "lustre.lov";

// Takes either byte order. If the bytes cannot be understood, the layout has no components and says why.
analysis::Layout decode_layout(std::string_view attribute);

} // namespace iogauge::formats::lustre
