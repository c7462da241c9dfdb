// Which sites may be patched. The machine code is written out by hand.
#include "trap/patch/site.hpp"

#include <catch2/catch.hpp>
#include <sys/syscall.h>
#include <vector>

namespace iogauge::test {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t start = 0x10000;
constexpr uint64_t function = start + 0x100;
constexpr uint8_t ret = 0xc3;
const Bytes load_write{0xb8, 1, 0, 0, 0};
const Bytes system_call{0x0f, 0x05};
const Bytes copy_number{0x48, 0x89, 0xf8};
const Bytes long_nop{0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};

Bytes operator+(Bytes first, const Bytes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// Returns the offset in the function of the jump, or -1. Pushes, which are no padding, lie all around.
int64_t jump_for(const Bytes& before, const Bytes& after, const std::vector<uint64_t>& taken = {}) {
    const Bytes code = Bytes(function - start, 0x50) + before + system_call + after + Bytes(0x100, 0x50);
    const auto site = trap::plan_patch(code, start, function + before.size(), SYS_write, taken);
    return site ? static_cast<int64_t>(site->jump - function) : -1;
}

} // namespace

TEST_CASE("the move of the call's number becomes the jump", "[patch]") {
    CHECK(jump_for(load_write, {ret}) == 0);
    CHECK(jump_for({0xb8, 2, 0, 0, 0}, {ret}) == -1);
}

TEST_CASE("bytes that only look like that move are left alone", "[patch]") {
    CHECK(jump_for(Bytes{0x41} + load_write, {ret}) == -1);                // mov $1, %r8d
    CHECK(jump_for(Bytes{0x48, 0xb9, 0, 0, 0} + load_write, {ret}) == -1); // the end of a 64-bit constant
}

TEST_CASE("a move that a branch skips is not used", "[patch]") {
    CHECK(jump_for(Bytes{0x74, 5} + load_write, {ret}) == -1);
}

TEST_CASE("padding after a return is used once", "[patch]") {
    CHECK(jump_for(copy_number, Bytes{ret} + long_nop) == 6);
    CHECK(jump_for(copy_number, Bytes{ret} + Bytes(10, 0xcc)) == 6);
    CHECK(jump_for(copy_number, Bytes{ret} + long_nop, {function + 6}) == -1);
}

TEST_CASE("what may be run is no padding", "[patch]") {
    const Bytes compare{0x48, 0x85, 0xc0};
    CHECK(jump_for({0x50}, compare + long_nop + Bytes{ret}) == -1);
    CHECK(jump_for({0x74, 4, 0x50}, Bytes{ret} + long_nop) == -1);
    CHECK(jump_for(copy_number, Bytes{ret} + Bytes(10, 0x90)) == -1);
    // These are the first instructions of an aligned function.
    CHECK(jump_for(Bytes(13, 0x50), Bytes{ret} + long_nop + Bytes{0x66, 0x0f, 0x1f, 0x44, 0, 0}) == -1);
}

TEST_CASE("a flag that is kept across the call forbids a patch", "[patch]") {
    const Bytes jump_if_carry{0x72, 0};
    CHECK(jump_for(load_write, jump_if_carry + Bytes{ret}) == -1);
    CHECK(jump_for(load_write, Bytes{0x48, 0xff, 0xc0} + jump_if_carry + Bytes{ret}) == -1); // inc keeps the carry
    CHECK(jump_for(load_write, Bytes{0x48, 0x85, 0xc0} + jump_if_carry + Bytes{ret}) == 0);
}

} // namespace iogauge::test
