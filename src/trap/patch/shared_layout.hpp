// The memory that a traced program shares with its tracer. Patched code writes it, so stub.cpp knows these layouts too.
#pragma once

#include "trap/fast_path.hpp"

#include <array>

namespace iogauge::trap {

struct BufferedCall {
    uint32_t number;
    int32_t fd;
    uint64_t buffer;
    uint64_t size;
    int64_t offset;
    uint64_t sixth_argument; // the program's own, which the mark displaces
    Ticks start;
    Ticks end;
    int64_t result;
};
static_assert(sizeof(BufferedCall) == 64);

// A thread's GS base points at its buffer.
struct alignas(4096) CallBuffer {
    static constexpr uint64_t capacity = 4096;

    uint64_t mark;
    uint64_t written;           // how many calls the thread has finished
    uint64_t in_flight;         // the address of the call that it is making, or 0
    alignas(64) uint64_t limit; // It traps once `written` has reached this. Only the tracer writes it.
    alignas(4096) std::array<BufferedCall, capacity> calls;
};

struct SharedCalls {
    static constexpr int most_descriptors = 4088;
    static constexpr size_t most_threads = 128;

    uint64_t mark;
    // A transfer on any other descriptor traps, because the tracer would have to ask the kernel about it in time.
    std::array<uint8_t, most_descriptors> is_descriptor_open;
    std::array<CallBuffer, most_threads> buffers;
};

} // namespace iogauge::trap
