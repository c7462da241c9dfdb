#include "core/model/read_ranges.hpp"

#include <catch2/catch.hpp>
#include <random>
#include <vector>

namespace iogauge {

TEST_CASE("the ranges hold every byte that was read") {
    std::mt19937_64 random(GENERATE(range(0, 20)));
    ReadRanges all;
    std::vector<ByteRange> reads;
    for (int step = 0; step < 200; ++step) {
        const uint64_t start = random() >> (24 + random() % 30);
        all.add(reads.emplace_back(ByteRange{start, start + 1 + random() % 100'000}));
        const auto is_held = [&](ByteRange read) {
            return std::ranges::any_of(
                all.ranges, [&](ByteRange range) { return range.start <= read.start && read.end <= range.end; });
        };
        REQUIRE(std::ranges::all_of(reads, is_held));
    }
}

TEST_CASE("scattered reads of a header do not join it to a block far away") {
    ReadRanges all;
    for (uint64_t entry = 0; entry < 100; ++entry)
        all.add({entry * 10'000, entry * 10'000 + 8});
    constexpr uint64_t far = uint64_t{1} << 40;
    for (int pass = 0; pass < 3; ++pass)
        for (const uint64_t start : {far, 2 * far, 3 * far})
            all.add({start, start + 1'000'000});
    uint64_t bytes = 0;
    for (const ByteRange range : all.ranges)
        bytes += range.end - range.start;
    CHECK(bytes >= 3'000'800);
    CHECK(bytes <= 4'000'000);
}

} // namespace iogauge
