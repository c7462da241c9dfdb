#include "core/base/text.hpp"

namespace iogauge {
namespace {

// If the pattern's element at `at` matches `byte`, returns where the next element starts; otherwise 0.
size_t match_element(std::string_view pattern, size_t at, unsigned char byte) {
    const auto byte_at = [&](size_t index) { return static_cast<unsigned char>(pattern[index]); };
    if (pattern[at] == '?')
        return at + 1;
    if (pattern[at] == '[' && at + 1 < pattern.size()) {
        const bool negated = pattern[at + 1] == '!' || pattern[at + 1] == '^';
        const size_t first = at + (negated ? 2 : 1);
        if (const size_t end = pattern.find(']', first + 1); end != std::string_view::npos) {
            bool found = false;
            for (size_t index = first; index < end; ++index) {
                const unsigned char low = byte_at(index);
                if (index + 2 < end && pattern[index + 1] == '-')
                    index += 2;
                found = found || (low <= byte && byte <= byte_at(index));
            }
            return found != negated ? end + 1 : 0;
        }
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size())
        ++at;
    return byte_at(at) == byte ? at + 1 : 0;
}

bool matches_whole(std::string_view pattern, std::string_view text) {
    size_t at = 0;
    size_t after_star = 0;
    size_t star_end = 0;
    for (size_t index = 0; index < text.size();) {
        if (at < pattern.size() && pattern[at] == '*') {
            after_star = ++at;
            star_end = index;
        } else if (const size_t next = at < pattern.size() ? match_element(pattern, at, text[index]) : 0) {
            at = next;
            ++index;
        } else if (after_star != 0) {
            at = after_star;
            index = ++star_end;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

} // namespace

bool path_matches(std::string_view pattern, std::string_view path) {
    consume(pattern, "./");
    while (!matches_whole(pattern, path)) {
        const size_t slash = path.find('/');
        if (pattern.starts_with('/') || pattern.starts_with('*') || slash == std::string_view::npos)
            return false;
        path.remove_prefix(slash + 1);
    }
    return true;
}

} // namespace iogauge
