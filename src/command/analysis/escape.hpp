// Users' text is bytes of any kind. These keep it text in each format.
#pragma once

#include <string>
#include <string_view>

namespace iogauge {

// Valid UTF-8 in which invalid bytes are \xNN. So is a backslash before an x, which keeps the form reversible.
std::string as_utf8(std::string_view bytes);

// The same, and also for the characters that a terminal would obey or that would break a line.
std::string for_terminal(std::string_view bytes);

// One cell. Line feeds and tabs survive inside quotes; a spreadsheet never takes it for a formula.
std::string for_csv(std::string_view bytes);

} // namespace iogauge
