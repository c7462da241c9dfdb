// The index in front of a file's table of sizes must not change what the table holds.
#include "library/runtime/value_table.hpp"

#include <catch2/catch.hpp>
#include <map>
#include <random>

using namespace iogauge;

TEST_CASE("an indexed table counts the first values that it meets, and no others", "[model]") {
    const size_t length = GENERATE(29, 30);
    // With so many tables, some hold values that have the same tag.
    for (unsigned seed = 0; seed < 400; ++seed) {
        std::mt19937_64 random(seed);
        std::vector<uint64_t> values(1 + seed % 100);
        std::ranges::generate(values, [&] { return random() >> (1 + random() % 63); });
        std::vector<ValueCount> entries(length);
        runtime::IndexedValueTable table;
        table.attach(entries);

        std::map<uint64_t, uint64_t> expected;
        for (int call = 0; call < 500; ++call) {
            const uint64_t value = values[random() % values.size()];
            table.count(value);
            if (expected.size() < length || expected.contains(value))
                ++expected[value];
        }
        std::map<uint64_t, uint64_t> counted;
        for (const ValueCount& entry : entries)
            if (entry.key != 0)
                counted[entry.key - 1] += entry.count;
        CAPTURE(length, seed);
        REQUIRE(counted == expected);
    }
}
