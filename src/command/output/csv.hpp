#pragma once

#include "command/output/table.hpp"

#include <ostream>

namespace iogauge::report {

// A value that is not known is left empty.
void write_csv(std::ostream& out, const Table& table);

} // namespace iogauge::report
