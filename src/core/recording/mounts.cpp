#include "core/recording/mounts.hpp"

#include "core/base/proc.hpp"
#include "core/base/text.hpp"

namespace iogauge::recording {

// A line reads "ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS".
MountLine take_mount_line(std::string_view& table) {
    std::string_view line = take_line(table);
    take_until(line, ' ');
    take_until(line, ' ');
    const uint64_t major_number = parse_count(take_until(line, ':')).value_or(0);
    const uint64_t minor_number = parse_count(take_until(line, ' ')).value_or(0);
    take_until(line, ' ');
    const std::string_view point = take_until(line, ' ');
    while (!line.empty() && take_until(line, ' ') != "-") {
    }
    return {short_device(major_number, minor_number), point, take_until(line, ' ')};
}

char* unescape_mount_point(std::string_view point, char* out) {
    for (std::string_view rest = point; !rest.empty();) {
        const bool is_escape = rest.size() >= 4 && rest[0] == '\\';
        *out++ = is_escape ? static_cast<char>((rest[1] - '0') << 6 | (rest[2] - '0') << 3 | (rest[3] - '0')) : rest[0];
        rest.remove_prefix(is_escape ? 4 : 1);
    }
    return out;
}

void append_mount(Store& store, const MountLine& mount) {
    auto* out =
        static_cast<char*>(store.append(Kind::mount, mount.point.size() + mount.type.size() + 2, 0, mount.device));
    if (!out)
        return;
    std::ranges::copy(mount.type, unescape_mount_point(mount.point, out) + 1);
}

} // namespace iogauge::recording
