// tlog's records and their bytes. The tlog library is built from this too, so it needs nothing else of iogauge.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace iogauge::formats::tlog {

inline constexpr size_t record_size = 16;
inline constexpr size_t block_size = 1024;
inline constexpr size_t most_threads = 64; // of the classic layout

using Block = std::array<char, block_size>;

inline constexpr uint8_t padding_type = 0;

struct Record {
    uint8_t type = padding_type;
    uint16_t id = 0; // a thread or a rank
    int16_t arg1 = 0;
    int32_t arg2 = 0;
    double time = 0;
};

// With `wide_id`, as in the later layout, the id takes two bytes and arg1 only one. Both layouts are big-endian.
inline void encode(const Record& record, bool wide_id, char* bytes) {
    const auto arg1 = static_cast<uint16_t>(record.arg1);
    const uint64_t head = wide_id ? uint64_t{record.id} << 16 | uint64_t{record.type} << 8 | (arg1 & 0xffU)
                                  : uint64_t{record.type} << 24 | uint64_t{record.id & 0xffU} << 16 | arg1;
    for (const uint64_t word : {head << 32 | static_cast<uint32_t>(record.arg2), std::bit_cast<uint64_t>(record.time)})
        for (int shift = 56; shift >= 0; shift -= 8)
            *bytes++ = static_cast<char>(word >> shift);
}

inline Record decode(const char* bytes, bool wide_id) {
    const auto number = [&](size_t first, size_t size) {
        uint64_t value = 0;
        for (size_t index = first; index < first + size; ++index)
            value = value << 8 | static_cast<uint8_t>(bytes[index]);
        return value;
    };
    return {static_cast<uint8_t>(number(wide_id ? 2 : 0, 1)),
            static_cast<uint16_t>(wide_id ? number(0, 2) : number(1, 1)),
            static_cast<int16_t>(wide_id ? static_cast<int8_t>(number(3, 1)) : number(2, 2)),
            static_cast<int32_t>(number(4, 4)), std::bit_cast<double>(number(8, 8))};
}

} // namespace iogauge::formats::tlog
