// No function that needs the interpreter's lock is called here. That rules out PyThreadState_GetFrame, which allocates,
// and PyCode_Addr2Line, which reads tables that a tracing thread may be filling.
#include "library/stacks/cpython.hpp"

#include "core/base/hash.hpp"
#include "core/base/kernel.hpp"
#include "core/base/text.hpp"
#include "library/loader/loaded_object.hpp"

#include <bit>

namespace iogauge::stacks::cpython {
namespace {

// These offsets are the same in every version that is understood.
constexpr size_t object_type = 8;
constexpr size_t object_length = 16;
constexpr size_t bytes_data = 32;
constexpr size_t string_state = 32;
constexpr size_t type_size = 32;
constexpr size_t type_deallocator = 48;
constexpr size_t type_members = 240;

constexpr uint8_t none = UINT8_MAX;

// The offsets that differ between versions, and that the interpreter does not publish in all of them.
struct Layout {
    uint8_t minor_version;
    uint8_t thread_frame;
    uint8_t inner_frame; // 3.11 and 3.12 reach the frame through a structure on the C stack.
    uint8_t previous;
    uint8_t code;
    uint8_t instruction; // a number up to 3.10, and then a pointer
    // In 3.11, a flag on the first frame of each call of the interpreter's loop. Later, the frame's owner.
    uint8_t entry;
    uint8_t ascii_data;
    uint8_t published_thread_frame; // which word of _Py_DebugOffsets holds `thread_frame`
};

constexpr Layout layouts[] = {
    {8, 24, none, 24, 32, 104, none, 48, none}, //
    {9, 24, none, 24, 32, 104, none, 48, none}, //
    {10, 24, none, 24, 32, 96, none, 48, none}, //
    {11, 56, 8, 48, 32, 56, 68, 48, none},      //
    {12, 56, 0, 8, 0, 56, 70, 40, none},        //
    {13, 72, none, 8, 0, 56, 70, 40, 23},       //
    {14, 72, none, 8, 0, 56, 74, 40, 26},
};

// From 3.12 on, a frame with this owner or a higher one only marks where C code called the interpreter's loop.
constexpr uint8_t first_marker_owner = 3;

struct Interpreter {
    Layout layout;
    AddressRange extent;
    const void* (*thread_state)();
    int (*is_finalizing)();
    void (*free_code)(void*);
    std::byte* code_type;
    // These are offsets in a code object.
    size_t file_name;
    size_t function_name;
    size_t first_line;
    size_t line_table;
    size_t instructions;
};

constinit Interpreter interpreter{};
constinit bool passed_trial = false;
constinit FrameReader* readers = nullptr;
constinit bool awaited_readers = false;

// A new code object often gets the address of one that was just freed. This counts the freed ones by a hash of their
// address, so that freeing one outdates few cached lines of others.
constexpr int free_count_bits = 12;
IOGAUGE_APART constinit uint32_t free_counts[1 << free_count_bits] = {};

template <class T>
IOGAUGE_INLINE T field(const void* object, size_t offset) {
    return *reinterpret_cast<const T*>(static_cast<const std::byte*>(object) + offset);
}

IOGAUGE_INLINE const std::byte* pointer(const void* object, size_t offset) {
    return field<const std::byte*>(object, offset);
}

IOGAUGE_INLINE uint32_t& free_count_of(const void* code) {
    return free_counts[hash_index(reinterpret_cast<uintptr_t>(code), free_count_bits)];
}

void free_code(void* code) {
    fetch_add(free_count_of(code), 1);
    // At shutdown the interpreter frees what daemon threads still use. It begins to free code before it frees any of
    // their frames or names, so this is the place to let them finish reading.
    const bool is_finalizing = interpreter.is_finalizing() != 0;
    if (exchange(awaited_readers, is_finalizing) != is_finalizing && is_finalizing)
        FrameReader::await_all();
    interpreter.free_code(code);
}

// Returns 0 unless the text names a release of Python 3, as "3.12.1 (main, ..." does and "3.12.0rc1 (main, ..." does
// not. The structures still change between a version's previews.
uint64_t minor_version_in(std::string_view text) {
    const auto number = [&] {
        const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
        const auto value = parse_count({text.data(), digits});
        text.remove_prefix(digits);
        return value;
    };
    const auto minor = consume(text, "3.") ? number() : std::nullopt;
    return minor && consume(text, ".") && number() && (consume(text, " ") || consume(text, "+")) ? *minor : 0;
}

// The offset of an attribute in the objects of a type, from the type's own table. 0 if it has no such attribute.
size_t offset_of_member(const void* type, std::string_view name) {
    struct Member {
        const char* name;
        int type;
        size_t offset;
        int flags;
        const char* description;
    };
    for (const auto* member = field<const Member*>(type, type_members); member && member->name; ++member)
        if (name == member->name)
            return member->offset;
    return 0;
}

// From 3.13 on, the interpreter publishes its offsets for debuggers.
bool agrees_with_published_offsets(const Layout& layout) {
    if (layout.published_thread_frame == none)
        return true;
    const auto* words = static_cast<const uint64_t*>(find_symbol("_PyRuntime"));
    if (!words || std::memcmp(words, "xdebugpy", sizeof *words) != 0)
        return false;
    const uint64_t* thread_frame = words + layout.published_thread_frame;
    const uint64_t* frame = thread_frame + 6;
    return *thread_frame == layout.thread_frame && frame[0] == layout.previous && frame[1] == layout.code &&
           frame[2] == layout.instruction && frame[4] == layout.entry;
}

// A string that is not ASCII has two more words before its characters.
size_t wide_data(const Layout& layout) {
    return layout.ascii_data + (layout.minor_version < 12 ? 3 : 2) * sizeof(void*);
}

bool has_usual_objects(const Layout& layout, const void* code_type) {
    // Builds without the lock, and those that trace references, have a longer head on each object. Debug builds may
    // have further members anywhere.
    const void* string_type = find_symbol("PyUnicode_Type");
    const void* bytes_type = find_symbol("PyBytes_Type");
    return string_type && bytes_type && pointer(code_type, object_type) == find_symbol("PyType_Type") &&
           !find_symbol("_Py_NegativeRefcount") &&
           field<size_t>(string_type, type_size) == wide_data(layout) + sizeof(void*) &&
           field<size_t>(bytes_type, type_size) == bytes_data + 1;
}

// Pairs of steps, in bytes of code and in lines.
int64_t line_before_3_10(std::span<const uint8_t> table, int64_t line, int64_t instruction) {
    for (size_t at = 0; at + 1 < table.size() && (instruction -= table[at]) >= 0; at += 2)
        line += static_cast<int8_t>(table[at + 1]);
    return line;
}

// Pairs of a range's length in bytes and the step to its line.
int64_t line_in_3_10(std::span<const uint8_t> table, int64_t line, int64_t instruction) {
    int64_t bytes = 2 * instruction;
    for (size_t at = 0; at + 1 < table.size(); at += 2) {
        const auto step = static_cast<int8_t>(table[at + 1]);
        const bool has_line = step != INT8_MIN;
        line += has_line ? step : 0;
        if ((bytes -= table[at]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

// Six bits a byte, the lowest first. The number's lowest bit is its sign.
int64_t signed_number(std::span<const uint8_t> bytes) {
    int64_t number = 0;
    for (size_t at = 0; at < std::min<size_t>(bytes.size(), 6); ++at) {
        number |= int64_t{bytes[at] & 63} << 6 * at;
        if ((bytes[at] & 64) == 0)
            break;
    }
    return number % 2 != 0 ? -(number / 2) : number / 2;
}

// Only the first byte of an entry has its high bit set. It holds the entry's form and its count of instructions.
int64_t line_from_3_11(std::span<const uint8_t> table, int64_t line, int64_t instruction) {
    enum Form : uint8_t { same_line = 10, two_lines_on = 12, no_line = 15 };
    for (size_t at = 0; at < table.size(); ++at) {
        if ((table[at] & 128) == 0)
            continue;
        const int form = table[at] >> 3 & 15;
        if (form > same_line && form != no_line)
            line += form <= two_lines_on ? form - same_line : signed_number(table.subspan(at + 1));
        if ((instruction -= (table[at] & 7) + 1) < 0)
            return form != no_line ? line : 0;
    }
    return 0;
}

void append_character(TextBuilder& text, uint32_t character) {
    // Python keeps each byte of a path that it could not decode as one of these surrogates.
    const bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
    const size_t length = is_byte ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t at = length - 1; at != 0; --at, character >>= 6)
        bytes[at] = static_cast<char>(0x80 | (character & 63));
    bytes[0] = static_cast<char>(is_byte ? character : 0xff00 >> length | character);
    text << std::string_view(bytes, length);
}

// Returns the size of what it wrote, with the NUL.
size_t write_string(const std::byte* string, std::span<char> buffer) {
    const auto state = field<uint8_t>(string, string_state);
    const size_t width = state >> 2 & 7;
    const bool is_compact = (state & 32) != 0;
    const bool is_ascii = (state & 64) != 0;
    const Layout& layout = interpreter.layout;
    const std::byte* data =
        is_compact ? string + (is_ascii ? layout.ascii_data : wide_data(layout)) : pointer(string, wide_data(layout));
    const size_t length = data && std::has_single_bit(width) ? field<size_t>(string, object_length) : 0;
    TextBuilder text(buffer);
    for (size_t index = 0; index < length && text.fits(); ++index)
        append_character(text, width == 1   ? field<uint8_t>(data, index)
                               : width == 2 ? field<uint16_t>(data, 2 * index)
                                            : field<uint32_t>(data, 4 * index));
    return std::strlen(text.c_str()) + 1;
}

} // namespace

Presence find_interpreter() {
    auto* code_type = static_cast<std::byte*>(find_symbol("PyCode_Type"));
    const auto version = code_type ? reinterpret_cast<const char* (*)()>(find_symbol("Py_GetVersion")) : nullptr;
    if (!version)
        return Presence::absent;
    const uint64_t minor = minor_version_in(version());
    const Layout* layout = std::ranges::find(layouts, minor, &Layout::minor_version);
    if (layout == std::end(layouts) || !has_usual_objects(*layout, code_type) ||
        !agrees_with_published_offsets(*layout))
        return Presence::unknown;
    const auto object = object_holding(reinterpret_cast<const void*>(version));
    interpreter = {.layout = *layout,
                   .extent = object ? object->extent() : AddressRange{},
                   .thread_state = reinterpret_cast<const void* (*)()>(find_symbol("PyGILState_GetThisThreadState")),
                   .is_finalizing =
                       reinterpret_cast<int (*)()>(find_symbol(minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing")),
                   .free_code = field<void (*)(void*)>(code_type, type_deallocator),
                   .code_type = code_type,
                   .file_name = offset_of_member(code_type, "co_filename"),
                   .function_name = offset_of_member(code_type, minor < 11 ? "co_name" : "co_qualname"),
                   .first_line = offset_of_member(code_type, "co_firstlineno"),
                   .line_table = offset_of_member(code_type, minor < 10 ? "co_lnotab" : "co_linetable"),
                   .instructions = field<size_t>(code_type, type_size)};
    const bool is_complete = object && interpreter.thread_state && interpreter.is_finalizing && interpreter.free_code &&
                             interpreter.file_name != 0 && interpreter.function_name != 0 &&
                             interpreter.first_line != 0 && interpreter.line_table != 0;
    return is_complete ? Presence::understood : Presence::unknown;
}

void watch_code_objects() {
    store(*reinterpret_cast<void (**)(void*)>(interpreter.code_type + type_deallocator), free_code);
}

bool is_interpreters_code(const void* address) {
    return interpreter.extent.holds(address);
}

const void* own_thread_state() {
    const void* state = interpreter.thread_state();
    return state && interpreter.is_finalizing() == 0 ? state : nullptr;
}

void FrameReader::enlist() {
    push_front(readers, this, &FrameReader::next_);
}

void FrameReader::await_all() {
    const int pid = kernel::process_id();
    for (const FrameReader* reader = load(readers); reader; reader = reader->next_)
        kernel::await_briefly([&] { return load(reader->reading_in_) != pid; });
}

// Until one walk has shown that the layout is right, the kernel is asked before each pointer is followed.
template <bool is_trial>
IOGAUGE_INLINE FrameReader::Frames FrameReader::walk(const std::byte* frame) {
    const Layout layout = interpreter.layout;
    const std::byte* const code_type = interpreter.code_type;
    const size_t instructions = interpreter.instructions;
    [[maybe_unused]] kernel::Readability memory;
    const auto is_readable = [&](const void* start, size_t size) { return !is_trial || memory.holds(start, size); };
    const Frames unusable{{}, 0, is_trial};

    if (layout.inner_frame != none && frame) {
        if (!is_readable(frame + layout.inner_frame, sizeof frame))
            return unusable;
        frame = pointer(frame, layout.inner_frame);
    }
    size_t count = 0;
    uint64_t key = 0;
    for (size_t steps = 0; frame && count < std::size(positions_) && steps < 2 * std::size(positions_);
         frame = pointer(frame, layout.previous), ++steps) {
        if (!is_readable(frame, layout.entry != none ? layout.entry + 1 : layout.instruction + sizeof(int)))
            return unusable;
        if (layout.minor_version >= 12 && field<uint8_t>(frame, layout.entry) >= first_marker_owner) {
            if (count != 0)
                positions_[count - 1].is_outermost_of_call = true;
            key = hash_in(key, 1);
            continue;
        }
        // 3.14 keeps flags in the low bits of this pointer.
        const uintptr_t address = field<uintptr_t>(frame, layout.code) & ~uintptr_t{3};
        const auto* code = reinterpret_cast<const std::byte*>(address);
        if (!code || !is_readable(code, instructions) || pointer(code, object_type) != code_type)
            return unusable;
        // 3.11 keeps a returning frame in the chain while it frees that frame's code.
        if (field<uint64_t>(code, 0) == 0)
            continue;
        const int64_t instruction =
            layout.minor_version < 11
                ? field<int>(frame, layout.instruction)
                : (field<int64_t>(frame, layout.instruction) - kernel::word(code + instructions)) / 2;
        if (instruction < -1 || (layout.minor_version >= 11 && instruction >= field<int64_t>(code, object_length)))
            return unusable;
        const bool is_outermost =
            layout.minor_version < 11 || (layout.minor_version == 11 && field<uint8_t>(frame, layout.entry) != 0);
        const uint64_t own_key = address * hash_multiplier ^
                                 (uint64_t{load(free_count_of(code))} << 32 | static_cast<uint32_t>(instruction));
        positions_[count++] = {code, own_key, static_cast<int32_t>(instruction), is_outermost};
        key = hash_in(key + is_outermost, own_key);
    }
    if (is_trial && count != 0)
        store(passed_trial, true);
    return {{positions_, count}, key};
}

FrameReader::Frames FrameReader::read(const void* thread_state, int pid) {
    exchange(reading_in_, pid);
    const std::byte* frame =
        load(*reinterpret_cast<const std::byte* const*>(kernel::word(thread_state) + interpreter.layout.thread_frame));
    // A shutdown that has begun since `own_thread_state` may have freed the state, and `frame` then means nothing. One
    // that begins later waits in `await_all`.
    if (interpreter.is_finalizing() != 0)
        return {};
    return load(passed_trial) ? walk<false>(frame) : walk<true>(frame);
}

void FrameReader::finish() {
    store(reading_in_, 0);
}

uint32_t line_of(const Position& position) {
    const std::byte* bytes = pointer(position.code, interpreter.line_table);
    const std::span table(reinterpret_cast<const uint8_t*>(bytes + bytes_data), field<size_t>(bytes, object_length));
    const int first = field<int>(position.code, interpreter.first_line);
    const int minor = interpreter.layout.minor_version;
    const auto decode = minor < 10 ? line_before_3_10 : minor == 10 ? line_in_3_10 : line_from_3_11;
    const int64_t line = position.instruction < 0 ? first : decode(table, first, position.instruction);
    return line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0;
}

bool is_artificial(const Position& position) {
    return field<int>(position.code, interpreter.first_line) == 0 && line_of(position) == 0;
}

std::string_view names_of(const Position& position, std::span<char> buffer) {
    constexpr size_t longest_function_name = 256;
    size_t size = write_string(pointer(position.code, interpreter.function_name), buffer.first(longest_function_name));
    size += write_string(pointer(position.code, interpreter.file_name), buffer.subspan(size));
    return {buffer.data(), size};
}

} // namespace iogauge::stacks::cpython
