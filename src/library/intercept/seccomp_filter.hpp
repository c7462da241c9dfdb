// Works out what a seccomp filter does with a system call, without making the call.
#pragma once

#include "core/base/mapped_vector.hpp"

#include <linux/filter.h>

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// From the best to the worst.
enum class FilterVerdict : uint8_t { allowed, fails, harms };

class SeccompFilter {
public:
    explicit SeccompFilter(std::span<const sock_filter> instructions) : instructions_(instructions) {}

    // The worst that can happen to the call, whatever its arguments are.
    FilterVerdict judge(long number);

private:
    // What the accumulator holds when an instruction is reached.
    struct State {
        enum : uint8_t { unreached, known, unknown } kind;
        uint32_t value;
    };

    void reach(size_t index, State state);
    void follow(size_t index, long number);

    std::span<const sock_filter> instructions_;
    MappedVector<State> states_;
};

} // namespace iogauge::intercept
#pragma GCC visibility pop
