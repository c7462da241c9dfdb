// Text handling that needs neither stdio nor an allocator.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace iogauge {

// Builds a C string in a given buffer. What does not fit is cut off.
class TextBuilder {
public:
    explicit TextBuilder(std::span<char> buffer) : buffer_(buffer) { buffer_[0] = '\0'; }

    TextBuilder& operator<<(std::string_view text) {
        const size_t taken = std::min(text.size(), buffer_.size() - 1 - length_);
        fits_ = fits_ && taken == text.size();
        std::copy_n(text.data(), taken, buffer_.data() + length_);
        length_ += taken;
        buffer_[length_] = '\0';
        return *this;
    }

    TextBuilder& operator<<(uint64_t number) {
        char digits[20];
        char* first = std::end(digits);
        do
            *--first = static_cast<char>('0' + number % 10);
        while ((number /= 10) != 0);
        return *this << std::string_view(first, std::end(digits));
    }

    [[nodiscard]] bool fits() const { return fits_; }
    [[nodiscard]] const char* c_str() const { return buffer_.data(); }

private:
    std::span<char> buffer_;
    size_t length_ = 0;
    bool fits_ = true;
};

// Decimal digits only, at most 18 of them.
inline std::optional<uint64_t> parse_count(std::string_view text) {
    if (text.empty() || text.size() > 18)
        return std::nullopt;
    uint64_t value = 0;
    for (const char digit : text) {
        if (digit < '0' || digit > '9')
            return std::nullopt;
        value = 10 * value + static_cast<uint64_t>(digit - '0');
    }
    return value;
}

// Takes `prefix` off the front of `text`, if it is there.
inline bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

// Returns the text of a fixed-size field, which has no terminating NUL if the text fills it.
inline std::string_view text_of(std::span<const char> field) {
    return {field.data(), strnlen(field.data(), field.size())};
}

// Shell wildcards over bytes: *, ?, [set] and backslash. `*` also matches '/'. A pattern that does not start with '/'
// may match from any component on, so "out/*.h5" matches "/data/out/a.h5". Unlike fnmatch, it never allocates.
bool path_matches(std::string_view pattern, std::string_view path);

} // namespace iogauge
