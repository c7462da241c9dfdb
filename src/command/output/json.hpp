#pragma once

#include <string>
#include <vector>

namespace iogauge::report {

// An array of users' texts, in ASCII.
std::string json_texts(const std::vector<std::string>& items);

} // namespace iogauge::report
