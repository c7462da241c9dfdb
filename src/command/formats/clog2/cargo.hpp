// The values that go with an event: packed without gaps and big-endian, as the tokens of a format say.
#pragma once

#include <cstdint>
#include <string>

namespace iogauge::formats::clog2 {

// iogauge writes these formats and recognises them when it reads. A failed call's bytes are -errno, and an unknown
// offset is -1.
inline constexpr std::string_view io_format = "bytes=%l offset=%l file=%s";
inline constexpr std::string_view collective_format = "sent=%l received=%l";
inline constexpr std::string_view value_format = "value=%l";

// Returns the size in bytes of a token's value, or of the length field for a string. It returns 0 for an unknown token.
inline size_t token_size(char token) {
    switch (token) {
    case 'h':
    case 's':
        return 2;
    case 'd':
    case 'x':
    case 'e':
        return 4;
    case 'l':
    case 'X':
    case 'E':
        return 8;
    default:
        return 0;
    }
}

inline void pack(std::string& cargo, uint64_t value, size_t size) {
    while (size-- != 0)
        cargo += static_cast<char>(value >> (8 * size));
}

// Takes a signed integer from the front. Bytes that are missing count as zeroes.
inline int64_t unpack(std::string_view& cargo, size_t size) {
    uint64_t value = !cargo.empty() && static_cast<int8_t>(cargo[0]) < 0 ? ~uint64_t{0} : 0;
    for (size_t index = 0; index < size; ++index)
        value = value << 8 | (index < cargo.size() ? static_cast<uint8_t>(cargo[index]) : 0);
    cargo.remove_prefix(std::min(size, cargo.size()));
    return static_cast<int64_t>(value);
}

struct IoCargo {
    explicit IoCargo(std::string_view cargo) : bytes(unpack(cargo, 8)), offset(unpack(cargo, 8)) {
        const auto length = static_cast<uint16_t>(unpack(cargo, 2));
        file = cargo.substr(0, length);
    }

    int64_t bytes;
    int64_t offset;
    std::string_view file;
};

// Returns the longest prefix of `format` in which every % begins a valid token.
inline std::string_view valid_part(std::string_view format) {
    for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2))
        if (at + 1 == format.size() || token_size(format[at + 1]) == 0)
            return format.substr(0, at);
    return format;
}

// How many bytes the tokens take, which is more than `cargo` has if it does not fit the format.
inline size_t packed_size(std::string_view format, std::string_view cargo) {
    format = valid_part(format);
    size_t size = 0;
    for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
        std::string_view rest = cargo.substr(std::min(size, cargo.size()));
        size += token_size(format[at + 1]) + (format[at + 1] == 's' ? static_cast<uint16_t>(unpack(rest, 2)) : 0);
    }
    return size;
}

} // namespace iogauge::formats::clog2
