#include "core/base/memory_map.hpp"

namespace iogauge {
namespace {

std::string_view take_word(std::string_view& line, char separator = ' ') {
    size_t size = 0;
    while (size < line.size() && line[size] != separator)
        ++size;
    const std::string_view word(line.data(), size);
    while (size < line.size() && line[size] == separator)
        ++size;
    line.remove_prefix(size);
    return word;
}

uint64_t address_in(std::string_view digits) {
    uint64_t address = 0;
    for (const char digit : digits)
        address = address * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return address;
}

} // namespace

std::string_view without_deleted_mark(std::string_view name) {
    constexpr std::string_view mark = " (deleted)";
    name.remove_suffix(name.ends_with(mark) ? mark.size() : 0);
    return name;
}

bool is_data_file(std::string_view name) {
    constexpr char others[][16] = {"/SYSV", "/[aio]", "/anon_hugepage"};
    return name.starts_with('/') && (!name.starts_with("/dev/") || name.starts_with("/dev/shm/")) &&
           std::ranges::none_of(others, [&](const char* other) { return name.starts_with(other); });
}

std::optional<Region> take_region(std::string_view& maps) {
    std::string_view line = take_line(maps);
    if (line.empty())
        return std::nullopt;
    Region region;
    region.start = address_in(take_word(line, '-'));
    region.end = address_in(take_word(line));
    region.permissions = take_word(line);
    constexpr int offset_device_and_inode = 3;
    for (int skipped = 0; skipped < offset_device_and_inode; ++skipped)
        take_word(line);
    region.name = line;
    return region;
}

} // namespace iogauge
