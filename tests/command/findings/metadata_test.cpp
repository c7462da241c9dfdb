// The patterns in opens, lookups and other metadata calls.
#include "hand_built.hpp"

#include <deque>

namespace iogauge::analysis {
namespace {

using enum IoOperation;

// Each is opened, read and closed in 1 ms each, plus 1 ms for each megabyte.
struct Files {
    std::deque<std::string> paths;
    std::vector<FileData> all;

    Files(int count, uint64_t size, const std::string& folder = "/samples/") {
        for (int number = 0; number < count; ++number) {
            FileData& file = all.emplace_back(
                file_with(reading, 1, size, ms + size, paths.emplace_back(folder + std::to_string(number))));
            file.calls = {{open, {1, 0, ms}}, {close, {1, 0, ms}}};
        }
    }
};

} // namespace

TEST_CASE("many small files include their reads, and large ones are none") {
    HandBuilt run;
    run.add_program(Files(1000, 1000).all);
    REQUIRE(run.kinds() == Kinds{"many_small_files"});
    CHECK(run.seconds() == about(3));
    CHECK(run.first().files == 1000);
    CHECK_THAT(run.first().evidence, Catch::StartsWith("1,000 files had 1,000 opens, with 1000 B moved for each"));

    CHECK(kinds_of(Files(100, 50 * mebibyte).all) == Kinds{"io_bound"});
}

TEST_CASE("the files of an interpreter are imports, unless a tool copies them") {
    const Files modules(1000, 1000, "/venv/lib/python3.11/site-packages/");
    std::vector<FileData> with_search = modules.all;
    with_search.push_back(folder_with({{stat, {1000, 0, second}}}));
    CHECK(kinds_of(with_search, 10 * second, {.program = "/usr/bin/python3"}) == Kinds{"imports"});
    CHECK(kinds_of(modules.all, 10 * second, {.program = "/usr/bin/cp"}) == Kinds{"many_small_files"});

    with_search.back().calls = {{stat, {100'000, 0, 5 * second}}};
    CHECK(kinds_of(with_search, 10 * second, {.program = "/usr/bin/python3"}) == Kinds{"metadata_storm", "imports"});
}

TEST_CASE("a file that is opened again and again") {
    FileData file = file_with(reading, 1000, GENERATE(100, 100'000), second);
    const uint64_t size = file.counters.transfers[reading].slowest_size;
    file.counters.open_seek_stat.opens = 1000;
    file.calls = {{open, {1000, 0, 2 * second}}};
    file.read_ranges = {{0, size}};
    HandBuilt run;
    run.add_program({file});
    REQUIRE(run.kinds() == Kinds{size == 100 ? "metadata_storm" : "rereading"});
    CHECK(run.seconds() == about(3));
}

TEST_CASE("a folder's calls are divided among failures, removals and locks") {
    HandBuilt run;
    run.add_program(
        {folder_with({{open, {3000, 3000, 3 * second}}, {unlink, {2000, 0, 2 * second}}, {lock, {1, 0, second}}})});
    REQUIRE(run.kinds() == Kinds{"failed_lookups", "slow_removal", "lock_waits"});
    for (const size_t index : {0, 1, 2})
        CHECK(run.seconds(index) == about(3 - static_cast<double>(index)));
    CHECK(run.first().path == "/folder");
}

TEST_CASE("a compiler's search of the system's folders is nobody's fault") {
    CHECK(kinds_of({folder_with({{open, {500, 500, 500 * ms}}}, "/usr/include")}).empty());
    CHECK(kinds_of({folder_with({{open, {500, 500, 500 * ms}}}, "/project/include")}) == Kinds{"failed_lookups"});
}

TEST_CASE("a walk is a finding for a tool only if its lookups are slow") {
    const auto walk = [](uint64_t calls, const std::string& program) {
        return kinds_of({folder_with({{readdir, {calls, 0, 5 * second}}})}, 10 * second, {.program = program});
    };
    CHECK(walk(5000, "/usr/bin/find") == Kinds{"tree_walk"});
    CHECK(walk(5'000'000, "/usr/bin/find") == Kinds{"io_bound"});
    CHECK(walk(5'000'000, "./scan") == Kinds{"tree_walk"});
}

TEST_CASE("one small file is not many, however many runs read it") {
    HandBuilt run;
    const Files one(1, 1000);
    for (int process = 0; process < 1000; ++process)
        run.add_program(one.all);
    REQUIRE(run.kinds() == Kinds{"io_bound"});
    CHECK(run.first().files == 1);
}

TEST_CASE("a compiled program's output is no import, whatever its name") {
    CHECK(kinds_of({file_with(writing, 5000, 8, second, "/out.py")}, 10 * second, {.program = "python3"}) ==
          Kinds{"small_writes"});
    CHECK(kinds_of({file_with(reading, 5000, 8, second, "/data.jar")}, 10 * second, {.program = "./solver"}) ==
          Kinds{"small_reads"});
}

TEST_CASE("a wait for a lock is no part of a commit") {
    FileData file = file_with(writing, 20, 4096, ms);
    file.counters.transfers[writing].max_byte = 4095;
    file.calls = {{lock, {1, 0, 2 * second}}, {sync, {20, 0, 5 * ms}}};
    CHECK(kinds_of({file}) == Kinds{"lock_waits"});
}

TEST_CASE("a few opens that block are no storm") {
    FileData file = folder_with({{open, {3, 0, 6 * second}}}, "/pipe_1");
    file.kind = GENERATE(FileKind::regular, FileKind::pipe);
    CHECK(kinds_of({file}) == Kinds{"blocked_calls"});
}

TEST_CASE("calls that an older recording ties to no name are still judged") {
    ProgramFacts facts;
    facts.totals.opens = {3000, 3000, 3 * second};
    facts.totals.other_metadata = {6000, 0, 2 * second};
    HandBuilt run;
    run.add_program({}, facts);
    REQUIRE(run.kinds() == Kinds{"failed_lookups", "io_bound"});
    CHECK(run.seconds(0) == about(3));
    CHECK(run.seconds(1) == about(2));
}

} // namespace iogauge::analysis
