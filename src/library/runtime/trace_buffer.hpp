#pragma once

#include "core/base/arch.hpp"

namespace iogauge::runtime {

// What is left of a thread's current piece of trace. Its address and its length share a word, so that one instruction
// takes from it, and a signal handler cannot come between.
class TraceBuffer {
public:
    TraceBuffer() = default;
    TraceBuffer(uint64_t* first, size_t words) : state_(words << address_bits | reinterpret_cast<uintptr_t>(first)) {}

    // Null if there is too little. The buffer must then be replaced before it is used again.
    IOGAUGE_INLINE uint64_t* take(size_t words) {
        const uint64_t old = arch::fetch_add_unshared(state_, words * sizeof(uint64_t) - (words << address_bits));
        if (static_cast<int64_t>(old) >> address_bits < static_cast<int64_t>(words)) [[unlikely]]
            return nullptr;
        return reinterpret_cast<uint64_t*>(old & ((uint64_t{1} << address_bits) - 1));
    }

private:
    static constexpr int address_bits = 48;
    uint64_t state_ = 0;
};

} // namespace iogauge::runtime
