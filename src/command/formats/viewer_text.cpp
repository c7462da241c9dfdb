#include "command/formats/viewer_text.hpp"

#include "command/analysis/escape.hpp"
#include "command/formats/clog2/cargo.hpp"

#include <bit>
#include <cstring>
#include <fmt/format.h>

namespace iogauge::formats {
namespace {

// Takes the token's value off the cargo.
std::optional<std::string> take_value(char token, std::string_view& cargo) {
    const size_t size = clog2::token_size(token);
    if (size == 0 || cargo.size() < size)
        return std::nullopt;
    const int64_t value = clog2::unpack(cargo, size);
    const uint64_t bits = static_cast<uint64_t>(value) & UINT64_MAX >> (64 - 8 * size);
    switch (token) {
    case 'h':
    case 'd':
    case 'l':
        return fmt::to_string(value);
    case 'e':
        return fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    case 'E':
        return fmt::to_string(std::bit_cast<double>(bits));
    case 's': {
        const std::string text(cargo.substr(0, bits));
        cargo.remove_prefix(text.size());
        return text;
    }
    default:
        return fmt::format("{:#x}", bits);
    }
}

} // namespace

std::string printable(std::string_view bytes) {
    return for_terminal(bytes);
}

std::string process_name(const analysis::TraceProcess& process) {
    std::string name = fmt::format("rank {}", process.rank);
    if (!process.program.empty())
        name += ": " + process.program;
    if (process.pid != 0)
        name += fmt::format(", pid {}", process.pid);
    if (!process.host.empty())
        name += " on " + process.host;
    return printable(name);
}

std::string thread_name(const analysis::Location& location) {
    return fmt::format("thread {}", location.thread);
}

std::string error_text(const analysis::IoDetail& call) {
    return call.error == 0 ? "failed" : printable(std::strerror(call.error));
}

std::string cargo_text(std::string_view format, std::string_view cargo) {
    // Programs also log a plain string, without a format.
    if (format.empty())
        return printable(cargo.substr(0, cargo.find_last_not_of('\0') + 1));
    std::string text;
    for (size_t at = 0; at < format.size(); ++at) {
        const bool is_token = format[at] == '%' && at + 1 < format.size();
        if (const auto value = is_token ? take_value(format[at + 1], cargo) : std::nullopt) {
            text += *value;
            ++at;
        } else {
            text += format[at];
        }
    }
    return printable(text);
}

} // namespace iogauge::formats
