// One call of a script, as the property test stores it and play_steps makes it.
#pragma once

#include <cstdint>
#include <string>

namespace iogauge::test {

enum class Op : int {
    open, // `file` as `handle`, with `flags` and `mode`
    close,
    read, // `size` bytes at `offset`, with a buffer that is `shift` bytes past an aligned address
    write,
    seek,   // to `offset`
    dup,    // `handle` as `other`, which may be open
    setfl,  // to `flags`
    resize, // to `size`
    stat,   // of `file`
    fstat,
    map,
    sync,
    datasync,
    rename, // `file` to `other`
};

inline constexpr int handles = 6;
inline constexpr int64_t at_position = -1;
inline constexpr int64_t largest_size = 120'000;

struct Step {
    Op op = Op::open;
    int process = 0;
    int thread = 0;
    int handle = 0;
    int file = 0;
    int other = 0;
    int flags = 0;
    int mode = 0;
    int64_t size = 0;
    int64_t offset = at_position;
    int shift = 0;
    bool vectored = false;
    int64_t result = 0; // what the kernel must answer; 0 stands for any new descriptor
};

inline std::string file_name(int file) {
    return "file-" + std::to_string(file);
}

} // namespace iogauge::test
