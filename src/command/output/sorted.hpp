// Puts a table's rows in the order of one of its columns.
#pragma once

#include "command/output/table.hpp"

namespace iogauge::report {

// Rows whose value is not known come last either way, and equal ones keep their order.
Table sorted_by(const Table& table, std::string_view column, bool reversed);

} // namespace iogauge::report
