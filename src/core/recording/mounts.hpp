// How a recording says which file system a file is on: each name has a device, and each mount has one too.
#pragma once

#include "core/base/hash.hpp"
#include "core/recording/store.hpp"

namespace iogauge::recording {

// A device number in the 24 bits that a NameRecord has for it. 0 stands for an unknown one. One that does not fit, as
// with Lustre, is hashed into the highest quarter of the range, where no block device has its number.
inline uint32_t short_device(uint64_t major_number, uint64_t minor_number) {
    constexpr int minor_bits = 15;
    constexpr int hash_bits = 22;
    constexpr uint32_t first_hashed = 3U << hash_bits;
    const uint64_t packed = major_number << minor_bits | minor_number;
    if (minor_number >> minor_bits == 0 && packed < first_hashed)
        return static_cast<uint32_t>(packed);
    return first_hashed | static_cast<uint32_t>(hash_index(major_number << 32 | minor_number, hash_bits));
}

inline uint32_t short_device(uint64_t device) {
    return short_device((device >> 8 & 0xfff) | (device >> 32 & ~uint64_t{0xfff}),
                        (device & 0xff) | (device >> 12 & 0xffffff00));
}

// A line of /proc/PID/mountinfo.
struct MountLine {
    uint32_t device = 0;
    std::string_view point; // Blanks and backslashes are written as octal escapes.
    std::string_view type;
};

MountLine take_mount_line(std::string_view& table);
// Writes a line's `point` without its escapes, which never makes it longer. Returns the end of what it has written.
char* unescape_mount_point(std::string_view point, char* out);

// The record's subject is the device, and its payload is the mount point and the type.
void append_mount(Store& store, const MountLine& mount);

// Whether `path` is `folder` or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (folder.ends_with('/') || path.size() == folder.size() || path[folder.size()] == '/');
}

} // namespace iogauge::recording
