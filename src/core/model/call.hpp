// The description of one call, which comes from a replaced function or from a trapped system call.
#pragma once

#include "core/base/clock.hpp"

#include <array>

namespace iogauge {

enum Direction : uint8_t { reading, writing };
inline constexpr std::array directions{reading, writing};

template <class T>
using ByDirection = std::array<T, 2>;

struct Interval {
    Ticks start = 0;
    Ticks end = 0;

    // A thread that moves to another core may see the counter step back a little.
    [[nodiscard]] IOGAUGE_INLINE Ticks length() const { return (end - start) & -Ticks{end > start}; }
};

struct Outcome {
    int64_t result = 0; // negative on failure
    int error = 0;
    Interval time;

    [[nodiscard]] IOGAUGE_INLINE bool failed() const { return result < 0; }
};

// The kernel's account of a process (rchar, wchar) holds only the bytes that took the plain route.
enum class Route : uint8_t {
    plain,
    message,     // send, recv and their kin
    unaccounted, // splice, vmsplice, tee and libaio
};

inline constexpr int64_t at_position = -1;
inline constexpr uint64_t memory_alignment = 8;

struct Transfer {
    Direction direction = reading;
    int fd = -1;
    int64_t offset = at_position;
    uint64_t requested = 0;
    uintptr_t buffer = 0; // for a vector, the elements' addresses or-ed together
    Outcome outcome{};
    Route route = Route::plain;
    bool appends = false;       // RWF_APPEND
    bool never_appends = false; // RWF_NOAPPEND
    bool not_ready = false;     // known only while a *_WOULD_BLOCK event is counting
};

} // namespace iogauge
