#pragma once

#include "command/analysis/escape.hpp"

#include <iostream>

namespace iogauge::cli {

// Prints one line on standard error. It takes one write, because other processes may share the descriptor.
inline void complain(std::string_view message) {
    std::cerr << "iogauge: " + for_terminal(message) + "\n";
}

} // namespace iogauge::cli
