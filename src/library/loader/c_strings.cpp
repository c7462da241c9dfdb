#include "library/loader/c_strings.hpp"

#include "core/base/atomic.hpp"

#include <cstdint>

namespace iogauge {
namespace {

using Byte = unsigned char;

// The loops that copy, fill or measure contain a fence. Without it the compiler would replace them with calls to
// memmove, memset or strlen, which lead back here.
void* plain_memmove(void* to, const void* from, size_t size) {
    for (size_t step = 0; step < size; ++step) {
        const size_t index = to < from ? step : size - 1 - step;
        static_cast<Byte*>(to)[index] = static_cast<const Byte*>(from)[index];
        signal_fence();
    }
    return to;
}

void* plain_memset(void* to, int value, size_t size) {
    for (size_t index = 0; index < size; ++index) {
        static_cast<Byte*>(to)[index] = static_cast<Byte>(value);
        signal_fence();
    }
    return to;
}

int plain_memcmp(const void* left, const void* right, size_t size) {
    for (size_t index = 0; index < size; ++index)
        if (const int difference = static_cast<const Byte*>(left)[index] - static_cast<const Byte*>(right)[index])
            return difference;
    return 0;
}

size_t plain_strlen(const char* text) {
    size_t length = 0;
    for (; text[length] != '\0'; ++length)
        signal_fence();
    return length;
}

template <class Fold>
int compare_text(const char* left, const char* right, size_t size, Fold fold) {
    for (size_t index = 0; index < size; ++index) {
        const int difference = fold(static_cast<Byte>(left[index])) - fold(static_cast<Byte>(right[index]));
        if (difference != 0 || left[index] == '\0')
            return difference;
    }
    return 0;
}

int plain_strncmp(const char* left, const char* right, size_t size) {
    return compare_text(left, right, size, [](int letter) { return letter; });
}

constinit auto* move_bytes = &plain_memmove;
constinit auto* fill_bytes = &plain_memset;
constinit auto* compare_bytes = &plain_memcmp;
constinit auto* measure_text = &plain_strlen;
constinit auto* compare_prefixes = &plain_strncmp;

} // namespace

void use_string_functions(void* (*find)(const char* name)) {
    const auto use = [&]<class Function>(Function*& function, const char* name) {
        if (void* address = find(name))
            function = reinterpret_cast<Function*>(address);
    };
    use(move_bytes, "memmove");
    use(fill_bytes, "memset");
    use(compare_bytes, "memcmp");
    use(measure_text, "strlen");
    use(compare_prefixes, "strncmp");
}

// Each has a name of its own in C++, so that it cannot clash with a declaration in libc's headers.
#define IOGAUGE_OWN(Result, name, ...)                                                                                 \
    __attribute__((visibility("hidden"), used)) Result own_##name(__VA_ARGS__) asm(#name);                             \
    Result own_##name(__VA_ARGS__)

IOGAUGE_OWN(void*, memmove, void* to, const void* from, size_t size) {
    return move_bytes(to, from, size);
}

IOGAUGE_OWN(void*, memcpy, void* to, const void* from, size_t size) {
    return move_bytes(to, from, size);
}

IOGAUGE_OWN(void*, mempcpy, void* to, const void* from, size_t size) {
    return static_cast<Byte*>(move_bytes(to, from, size)) + size;
}

IOGAUGE_OWN(void*, memset, void* to, int value, size_t size) {
    return fill_bytes(to, value, size);
}

IOGAUGE_OWN(int, memcmp, const void* left, const void* right, size_t size) {
    return compare_bytes(left, right, size);
}

IOGAUGE_OWN(int, bcmp, const void* left, const void* right, size_t size) {
    return compare_bytes(left, right, size);
}

IOGAUGE_OWN(const void*, memchr, const void* bytes, int value, size_t size) {
    for (size_t index = 0; index < size; ++index)
        if (static_cast<const Byte*>(bytes)[index] == static_cast<Byte>(value))
            return static_cast<const Byte*>(bytes) + index;
    return nullptr;
}

IOGAUGE_OWN(size_t, strlen, const char* text) {
    return measure_text(text);
}

IOGAUGE_OWN(size_t, strnlen, const char* text, size_t size) {
    const auto* end = static_cast<const char*>(own_memchr(text, '\0', size));
    return end ? end - text : size;
}

IOGAUGE_OWN(int, strncmp, const char* left, const char* right, size_t size) {
    return compare_prefixes(left, right, size);
}

IOGAUGE_OWN(int, strcmp, const char* left, const char* right) {
    return plain_strncmp(left, right, SIZE_MAX);
}

IOGAUGE_OWN(int, strncasecmp, const char* left, const char* right, size_t size) {
    return compare_text(left, right, size,
                        [](int letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; });
}

IOGAUGE_OWN(const void*, strchr, const char* text, int letter) {
    return own_memchr(text, letter, measure_text(text) + 1);
}

} // namespace iogauge
