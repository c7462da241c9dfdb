#include "command/analysis/escape.hpp"

#include "command/analysis/utfcpp.hpp"

#include <fmt/format.h>

namespace iogauge {
namespace {

bool is_control(uint32_t point) {
    const bool breaks_or_reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || breaks_or_reorders;
}

std::string escape(std::string_view bytes, bool (*is_unsafe)(uint32_t)) {
    std::string text;
    text.reserve(bytes.size());
    const auto append_escaped = [&](const char* first, const char* end) {
        for (; first != end; ++first)
            text += fmt::format("\\x{:02x}", static_cast<unsigned char>(*first));
    };
    for (const char* at = bytes.begin(); at != bytes.end();) {
        for (const char* invalid = utf8::find_invalid(at, bytes.end()); at != invalid;) {
            const char* start = at;
            const uint32_t point = utf8::unchecked::next(at);
            if (is_unsafe(point) || (point == '\\' && at != bytes.end() && *at == 'x'))
                append_escaped(start, at);
            else
                text.append(start, at);
        }
        if (at != bytes.end()) {
            append_escaped(at, at + 1);
            ++at;
        }
    }
    return text;
}

} // namespace

std::string as_utf8(std::string_view bytes) {
    return escape(bytes, [](uint32_t) { return false; });
}

std::string for_terminal(std::string_view bytes) {
    return escape(bytes, is_control);
}

std::string for_csv(std::string_view bytes) {
    std::string text =
        escape(bytes, [](uint32_t point) { return is_control(point) && point != '\n' && point != '\t'; });
    if (text.find_first_of("=+-@\t") == 0)
        text.insert(0, "'");
    // Spreadsheets in many countries split at semicolons.
    if (text.find_first_of(",;\"\n\t") == std::string::npos)
        return text;
    std::string quoted = "\"";
    for (const char byte : text)
        quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
}

} // namespace iogauge
