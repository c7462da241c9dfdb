#include "command/formats/darshan/layout.hpp"

#include "command/analysis/utfcpp.hpp"

#include <charconv>
#include <cmath>
#include <fmt/format.h>

namespace iogauge::formats::darshan {

std::string name_of(Module module) {
    constexpr std::string_view names[] = {"NULL",        "POSIX", "MPI-IO", "H5F",     "H5D",       "PNETCDF_FILE",
                                          "PNETCDF_VAR", "BG/Q",  "LUSTRE", "STDIO",   "DXT_POSIX", "DXT_MPIIO",
                                          "MDHIM",       "APXC",  "APMPI",  "HEATMAP", "DFS",       "DAOS"};
    const auto id = static_cast<size_t>(module);
    return id < std::size(names) ? std::string(names[id]) : fmt::format("number {}", id);
}

std::string escaped(std::string_view bytes, std::string_view also) {
    std::string text;
    const char* invalid = utf8::find_invalid(bytes.begin(), bytes.end());
    for (const char* at = bytes.begin(); at != bytes.end(); ++at) {
        const auto byte = static_cast<unsigned char>(*at);
        const bool looks_escaped = std::string_view(at, bytes.end()).starts_with("\\x");
        if (at == invalid || byte < 0x20 || looks_escaped || also.find(*at) != std::string_view::npos)
            text += fmt::format("\\x{:02x}", byte);
        else
            text += *at;
        if (at == invalid)
            invalid = utf8::find_invalid(at + 1, bytes.end());
    }
    return text;
}

std::string unescaped(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        unsigned char byte = 0;
        const bool is_escape = text.size() >= 4 && text.starts_with("\\x") &&
                               std::from_chars(text.data() + 2, text.data() + 4, byte, 16).ptr == text.data() + 4;
        bytes += is_escape ? static_cast<char>(byte) : text[0];
        text.remove_prefix(is_escape ? 4 : 1);
    }
    return bytes;
}

// Bob Jenkins's lookup8 hash, with seed 0.
uint64_t id_of(std::string_view name) {
    constexpr size_t block = 24;
    constexpr int shifts[][3] = {{43, 9, 8}, {38, 23, 5}, {35, 49, 11}, {12, 18, 22}};
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t c = 0x9e3779b97f4a7c13;
    for (size_t start = 0; start <= name.size(); start += block) {
        const std::string_view piece = name.substr(start, block);
        std::array<uint64_t, 3> words{};
        for (size_t index = 0; index < piece.size(); ++index)
            words[index / 8] |= uint64_t{static_cast<unsigned char>(piece[index])} << index % 8 * 8;
        a += words[0];
        b += words[1];
        c += piece.size() == block ? words[2] : (words[2] << 8) + name.size();
        for (const auto& shift : shifts) {
            a = (a - b - c) ^ (c >> shift[0]);
            b = (b - c - a) ^ (a << shift[1]);
            c = (c - a - b) ^ (b >> shift[2]);
        }
    }
    return c;
}

uint64_t nanoseconds(double seconds) {
    return seconds > 0 && seconds <= longest_seconds ? std::llround(seconds * 1e9) : 0;
}

} // namespace iogauge::formats::darshan
