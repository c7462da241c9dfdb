// CLOG2's records and their bytes. The MPE library is built from this too, so it needs nothing else of iogauge.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace iogauge::formats::clog2 {

enum class Type : int32_t {
    end_log,
    end_block,
    state_definition,
    event_definition,
    constant,
    bare_event,
    cargo_event,
    message,
    collective,
    membership,
    source_line,
    time_shift,
};

inline constexpr int32_t world_id = 0;
inline constexpr int32_t unknown_id = -999'999'999;
inline constexpr size_t cargo_size = 32;

// A string of fixed size, to which longer text is truncated. In a file, the bytes after its NUL may be garbage.
template <size_t size>
struct Text {
    static constexpr size_t longest = size - 1;
    std::array<char, size> bytes{};

    Text() = default;
    Text(std::string_view text) { text.copy(bytes.data(), longest); }
    [[nodiscard]] std::string_view view() const { return {bytes.data(), strnlen(bytes.data(), size)}; }
};
using Colour = Text<24>;
using Name = Text<32>;
using Format = Text<40>;

// The id by which all members of a communicator identify it.
struct [[gnu::packed]] GlobalId {
    int32_t random = 0;
    double created = 0;
    char host[20]{};
};

struct Place {
    int32_t communicator = world_id;
    int32_t rank = 0; // in the communicator
    int32_t thread = 0;
};

struct StateDefinition {
    static constexpr Type type = Type::state_definition;
    int32_t id, start, final, padding;
    Colour colour;
    Name name;
    Format format;
};

struct EventDefinition {
    static constexpr Type type = Type::event_definition;
    int32_t event, padding;
    Colour colour;
    Name name;
    Format format;
};

struct Constant {
    static constexpr Type type = Type::constant;
    int32_t kind = -201;
    int32_t value = 0;
    Name name;
};

struct BareEvent {
    static constexpr Type type = Type::bare_event;
    int32_t event;
    int32_t padding = 0;
};

struct CargoEvent {
    static constexpr Type type = Type::cargo_event;
    int32_t event;
    int32_t padding = 0;
    std::array<char, cargo_size> cargo{};
};

struct MessageEnd {
    static constexpr Type type = Type::message;
    enum Kind : int32_t { send = -101, receive = -102 };
    int32_t kind, peer_communicator, peer_rank, tag, bytes;
    int32_t padding = 0;
};

struct Collective {
    static constexpr Type type = Type::collective;
    int32_t kind, root, bytes;
    int32_t padding = 0;
};

// A process joins or leaves a communicator.
struct Membership {
    static constexpr Type type = Type::membership;
    enum Kind : int32_t { world = 0, self = 1, freed = 10, intra = 100, local = 101, remote = 102, inter = 1000 };
    int32_t kind, communicator, rank, world_rank;
    GlobalId global_id;
};

struct SourceLocation {
    static constexpr Type type = Type::source_line;
    int32_t id, line;
    Text<40> file;
};

struct TimeShift {
    static constexpr Type type = Type::time_shift;
    double seconds;
};

struct Record {
    static constexpr size_t head_size = 24;

    double time = 0;
    Place place;
    Type type = Type::end_log;
    std::array<char, sizeof(StateDefinition)> body{};

    template <class Body>
    static Record of(double time, Place place, const Body& body) {
        Record record{time, place, Body::type};
        record.set(body);
        return record;
    }

    template <class Body>
    void set(const Body& value) {
        std::memcpy(body.data(), &value, sizeof value);
    }

    template <class Body>
    [[nodiscard]] Body as() const {
        Body value{};
        std::memcpy(static_cast<void*>(&value), body.data(), sizeof value);
        return value;
    }

    [[nodiscard]] bool is_event() const { return type == Type::bare_event || type == Type::cargo_event; }
};

struct TableEntry {
    enum Kind : int32_t { inter, intra, local, remote };
    GlobalId global_id;
    int32_t id = 0;
    int32_t kind = intra;
};

// Returns a record's size including its head, or 0 for an unknown type.
size_t size_of(Type type);

// Records are written big-endian. `bytes` must be large enough for the whole record.
void encode(const Record& record, char* bytes);
void encode(const TableEntry& entry, char* bytes);

int32_t decode_integer(const char* bytes, bool big_endian);
Type decode_type(const char* head, bool big_endian);
// `bytes` holds the whole of a record of a known type.
Record decode(const char* bytes, bool big_endian);

} // namespace iogauge::formats::clog2
