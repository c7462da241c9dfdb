// The lines of /proc/PID/maps.
#pragma once

#include "core/base/proc.hpp"

namespace iogauge {

// The kernel adds this mark to the name of a file that has been removed.
std::string_view without_deleted_mark(std::string_view name);
// False for the names of devices and of anonymous memory.
bool is_data_file(std::string_view name);

struct Region {
    uint64_t start = 0;
    uint64_t end = 0;
    std::string_view permissions; // such as "r-xp"
    std::string_view name;

    // Shared memory and files without a name are marked as deleted.
    [[nodiscard]] bool is_of_file() const { return name.starts_with('/') && without_deleted_mark(name) == name; }
};

// Takes the first line off `maps`. Returns nothing at their end.
std::optional<Region> take_region(std::string_view& maps);

} // namespace iogauge
