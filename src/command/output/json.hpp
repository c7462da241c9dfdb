// Writes JSON in ASCII, so that no control character of Unicode reaches a terminal.
#pragma once

#include "command/output/table.hpp"

#include <ostream>

namespace iogauge::report {

using JsonFields = std::vector<std::pair<std::string_view, Cell::Value>>;

std::string json_object(const JsonFields& fields);
std::string json_texts(const std::vector<std::string>& texts);

// Continues an object with a member that has the table's name and holds an object for each row.
void write_json_member(std::ostream& out, const Table& table);

} // namespace iogauge::report
