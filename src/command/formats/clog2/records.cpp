#include "command/formats/clog2/records.hpp"

#include <bit>
#include <cstddef>

namespace iogauge::formats::clog2 {
namespace {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

// A body is some 32-bit integers, then perhaps one double, then bytes.
struct Layout {
    uint8_t size;
    uint8_t integers;
    bool has_double;
};
constexpr Layout layouts[] = {{0, 0, false},
                              {0, 0, false},
                              {sizeof(StateDefinition), 4, false},
                              {sizeof(EventDefinition), 2, false},
                              {sizeof(Constant), 2, false},
                              {sizeof(BareEvent), 2, false},
                              {sizeof(CargoEvent), 2, false},
                              {sizeof(MessageEnd), 6, false},
                              {sizeof(Collective), 4, false},
                              {sizeof(Membership), 5, true},
                              {sizeof(SourceLocation), 2, false},
                              {sizeof(TimeShift), 0, true}};
static_assert(offsetof(Record, body) == Record::head_size && sizeof(Membership) == 48 && sizeof(TableEntry) == 40);

char* swap_integers(char* bytes, size_t count) {
    for (; count != 0; --count, bytes += sizeof(uint32_t)) {
        uint32_t value = 0;
        std::memcpy(&value, bytes, sizeof value);
        value = __builtin_bswap32(value);
        std::memcpy(bytes, &value, sizeof value);
    }
    return bytes;
}

char* swap_double(char* bytes) {
    std::reverse(bytes, bytes + sizeof(double));
    return bytes + sizeof(double);
}

void swap_record(char* bytes, Type type) {
    constexpr size_t integers_in_head = 4;
    const Layout& layout = layouts[static_cast<size_t>(type)];
    bytes = swap_integers(swap_double(bytes), integers_in_head + layout.integers);
    if (layout.has_double)
        swap_double(bytes);
}

} // namespace

size_t size_of(Type type) {
    const auto number = static_cast<uint32_t>(type);
    return number < std::size(layouts) ? Record::head_size + layouts[number].size : 0;
}

void encode(const Record& record, char* bytes) {
    std::memcpy(bytes, &record, size_of(record.type));
    if (!host_is_big_endian)
        swap_record(bytes, record.type);
}

void encode(const TableEntry& entry, char* bytes) {
    std::memcpy(bytes, &entry, sizeof entry);
    if (!host_is_big_endian) {
        swap_double(swap_integers(bytes, 1));
        swap_integers(bytes + offsetof(TableEntry, id), 2);
    }
}

int32_t decode_integer(const char* bytes, bool big_endian) {
    uint32_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<int32_t>(big_endian == host_is_big_endian ? value : __builtin_bswap32(value));
}

Type decode_type(const char* head, bool big_endian) {
    return static_cast<Type>(decode_integer(head + offsetof(Record, type), big_endian));
}

Record decode(const char* bytes, bool big_endian) {
    const Type type = decode_type(bytes, big_endian);
    Record record;
    auto* own_bytes = reinterpret_cast<char*>(&record);
    std::memcpy(own_bytes, bytes, size_of(type));
    if (big_endian != host_is_big_endian)
        swap_record(own_bytes, type);
    return record;
}

} // namespace iogauge::formats::clog2
