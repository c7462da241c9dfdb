// Numbers as people read them.
#pragma once

#include <cstdint>
#include <string>

namespace iogauge::analysis {

std::string human_bytes(uint64_t bytes);
std::string human_count(uint64_t count);
std::string human_time(uint64_t ns);
// Such as "1 file" or "2,000 processes".
std::string counted(uint64_t count, std::string_view noun);

} // namespace iogauge::analysis
