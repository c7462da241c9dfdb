// Mapping the segments of a recording's file, for the two halves of Store: store.cpp and store_growth.cpp.
#pragma once

#include "core/base/kernel.hpp"
#include "core/recording/layout.hpp"

#include <fcntl.h>

namespace iogauge::recording {

inline constexpr int open_existing = O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
inline constexpr Segment first_half{0, 0, Segment::smallest / 2};

// The bytes of memory or disk that a new file takes.
uint64_t first_bytes();

// A negative `fd` asks for anonymous memory. Null on failure.
std::byte* map_segment_of(long fd, const Segment& segment, int protection);
void unmap_segment(const std::byte* memory, const Segment& segment);

} // namespace iogauge::recording
