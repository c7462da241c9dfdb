#include "command/analysis/path_kinds.hpp"

#include <algorithm>

namespace iogauge::analysis {

// This list is narrower than Darshan's, because /opt and /var/tmp, for example, often hold a job's own data.
bool is_system_file(std::string_view path) {
    constexpr std::string_view folders[] = {"/proc/",  "/sys/", "/etc/",  "/usr/",  "/lib/",      "/lib32/",
                                            "/lib64/", "/bin/", "/sbin/", "/boot/", "/var/cache/"};
    // The last two are Java's class library, wherever it is installed.
    constexpr std::string_view endings[] = {".so", "/lib/modules", ".jsa"};
    return std::ranges::any_of(folders, [&](auto folder) { return path.starts_with(folder); }) ||
           std::ranges::any_of(endings, [&](auto ending) { return path.ends_with(ending); }) ||
           path.find(".so.") != std::string_view::npos;
}

} // namespace iogauge::analysis
