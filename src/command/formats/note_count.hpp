#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace iogauge::formats {

// Adds the note "WHAT: COUNT", unless the count is 0.
inline void note_count(std::vector<std::string>& notes, uint64_t count, std::string_view what) {
    if (count != 0)
        notes.push_back(std::string(what) + ": " + std::to_string(count));
}

} // namespace iogauge::formats
