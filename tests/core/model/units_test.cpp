#include "core/base/text.hpp"
#include "core/recording/store.hpp"
#include "support/process.hpp"

#include <catch2/catch.hpp>
#include <fnmatch.h>
#include <random>
#include <thread>

namespace iogauge::test {
namespace {

using recording::Kind;
using recording::Segment;
using recording::Tag;

// A relative pattern may match from any component on.
bool libc_matches(const std::string& pattern, const std::string& path) {
    return fnmatch(pattern.c_str(), path.c_str(), 0) == 0 ||
           (!pattern.starts_with('/') && fnmatch(("*/" + pattern).c_str(), path.c_str(), 0) == 0);
}

std::string random_text(std::mt19937& random, const Words& pieces, unsigned most) {
    std::string text;
    for (unsigned count = 1 + random() % most; count > 0; --count)
        text += pieces[random() % pieces.size()];
    return text;
}

} // namespace

TEST_CASE("path_matches reads globs as a user means them", "[units]") {
    CHECK(path_matches("*.h5", "/data/out/a.h5"));
    CHECK(path_matches("out/*.h5", "/data/out/a.h5"));
    CHECK(path_matches("./a.h5", "/data/out/a.h5"));
    CHECK(path_matches("/data/*", "/data/out/a.h5"));
    CHECK_FALSE(path_matches("ut/*.h5", "/data/out/a.h5"));
    CHECK_FALSE(path_matches("/out/*", "/data/out/a.h5"));
    CHECK_FALSE(path_matches("*.h5", "/data/out/a.h5.old"));
    CHECK(path_matches("a[", "/a["));
    // A matcher that backtracks at every star would never finish.
    CHECK_FALSE(path_matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(4000, 'a')));
}

TEST_CASE("path_matches agrees with fnmatch", "[units]") {
    const Words pattern_pieces{"a",     "b",     "/",    "*",     "*",    "?",   "[ab]", "[!a]",
                               "[^b/]", "[a-c]", "[]a]", "[!]a]", "[a-]", "\\*", "\\a",  "\xff"};
    const Words path_pieces{"a", "a", "b", "c", "/", "*", "]", "-", "\xff"};
    std::mt19937 random(1);
    int matched = 0;
    for (int round = 0; round < 50'000; ++round) {
        const std::string pattern = random_text(random, pattern_pieces, 4);
        const std::string path = "/" + random_text(random, path_pieces, 6);
        const bool expected = libc_matches(pattern, path);
        matched += expected;
        if (path_matches(pattern, path) != expected)
            FAIL("'" << pattern << "' on '" << path << "' should give " << expected);
    }
    CHECK(matched > 2000);
}

TEST_CASE("segments tile the file, doubling from 16 KiB to 4 MiB", "[units]") {
    uint64_t start = 0;
    for (size_t index = 0; index < Segment::most; ++index) {
        const uint64_t size = std::clamp<uint64_t>(start, 16 << 10, 4 << 20);
        for (const uint64_t offset : {start, start + size / 2, start + size - 1}) {
            const Segment segment = Segment::holding(offset);
            REQUIRE(std::tuple(segment.index, segment.start, segment.size) == std::tuple(index, start, size));
        }
        start += size;
    }
}

TEST_CASE("records that threads append at once are all there, each inside one segment", "[units]") {
    constexpr uint32_t threads = 4;
    constexpr uint32_t records = 3000;
    const auto size_of = [](uint32_t number) { return size_t{8} * (1 + number % 150); };
    const TempDir dir;
    const auto store = std::make_unique<recording::Store>();
    REQUIRE(store->create_as(dir / "store.iog", {.pid = 1, .program = "test"}) == 0);
    const uint64_t first = store->header().used;
    {
        std::vector<std::jthread> writers;
        for (uint32_t thread = 0; thread < threads; ++thread)
            writers.emplace_back([&, thread] {
                for (uint32_t number = 0; number < records; ++number)
                    if (void* payload = store->append(Kind::argument, size_of(number), thread, number))
                        std::memset(payload, static_cast<char>('a' + thread), size_of(number));
            });
    }
    const uint64_t used = store->header().used;
    store->close();

    const std::string bytes = read_file(dir / "store.iog");
    REQUIRE(bytes.size() == Segment::holding(used - 1).end());
    CHECK(used > Segment::largest);
    std::vector<uint32_t> found(threads);
    Tag tag{};
    for (uint64_t offset = first; offset < used; offset = recording::offset_after(offset, tag)) {
        std::memcpy(&tag, &bytes[offset], sizeof tag);
        if (tag.kind() == Kind::padding || tag.kind() == Kind::filler)
            continue;
        const uint32_t number = found.at(tag.thread)++;
        REQUIRE(static_cast<uint32_t>(tag.subject) == number);
        REQUIRE(offset + sizeof tag + size_of(number) <= Segment::holding(offset).end());
        REQUIRE(bytes.substr(offset + sizeof tag, tag.payload_size()) ==
                std::string(size_of(number), static_cast<char>('a' + tag.thread)));
    }
    CHECK(found == std::vector(threads, records));
}

} // namespace iogauge::test
