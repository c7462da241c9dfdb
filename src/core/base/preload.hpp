// The loader prints an error if it cannot load what LD_PRELOAD names. So whoever starts a program first checks that the
// program can load the library, and otherwise changes the library's item in that list.
#pragma once

#include "core/base/text.hpp"

#include <fcntl.h>

namespace iogauge {

// The loader replaces ${PLATFORM} with the name of the program's processor. The library is installed under each such
// name, and the names for 32-bit programs hold an empty library.
inline constexpr std::string_view any_platform_suffix = "-${PLATFORM}";

// A program that is about to be started.
struct Executable {
    int directory = AT_FDCWD;
    const char* path = ""; // empty for the descriptor `directory` itself
    // The value of PATH, if a path without a slash is searched for.
    std::optional<std::string_view> search_path = {};
};

// Takes the next item off a value of LD_PRELOAD. Empty if none is left.
std::string_view take_preload_item(std::string_view& list);
bool names_library(std::string_view item);

// Whether a program that this process starts now could load the file.
bool can_be_preloaded(std::string_view library);

enum class Platform : uint8_t { own, other, unknown };

// The processor and word size of the program, or of a script's interpreter. This opens and closes the file, which drops
// any record lock that the process holds on it.
Platform platform_of(const Executable& program);

// Whether the library is installed under the name of each processor.
bool has_platform_names(std::string_view library);

} // namespace iogauge
