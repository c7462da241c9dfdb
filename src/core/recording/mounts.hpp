// How a recording says which file system a file is on: each name has a device, and each mount has one too.
#pragma once

#include "core/recording/store.hpp"

namespace iogauge::recording {

// A device number in the 24 bits that a NameRecord has for it. 0 stands for an unknown one, and for the rare one that
// does not fit.
inline uint32_t short_device(uint64_t major_number, uint64_t minor_number) {
    constexpr int minor_bits = 15;
    const bool fits = major_number >> (24 - minor_bits) == 0 && minor_number >> minor_bits == 0;
    return fits ? static_cast<uint32_t>(major_number << minor_bits | minor_number) : 0;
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

// The record's subject is the device, and its payload is the mount point and the type.
void append_mount(Store& store, const MountLine& mount);

// Whether `path` is `folder` or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (folder.ends_with('/') || path.size() == folder.size() || path[folder.size()] == '/');
}

} // namespace iogauge::recording
