// The patterns in reads, writes and syncs, and their prices.
#include "hand_built.hpp"

namespace iogauge::analysis {
namespace {

// The storage has this latency and bandwidth.
FileData on_storage(uint64_t latency, uint64_t bytes_per_second, uint64_t calls, uint64_t size, std::string_view path) {
    return file_with(writing, calls, size, calls * (latency + size * second / bytes_per_second), path);
}

ProgramFacts with_call_times(IoOperation operation,
                             std::initializer_list<std::pair<uint64_t, uint64_t>> calls_and_times) {
    ProgramFacts facts;
    Latencies& latencies = facts.latencies[{0, operation}];
    for (const auto& [calls, time] : calls_and_times) {
        latencies.add(time, calls);
        latencies.add_longest(time);
    }
    return facts;
}

} // namespace

TEST_CASE("a pattern needs 1% of the run, 20 ms and more than a few calls") {
    CHECK(kinds_of({file_with(writing, 5000, 8, 102 * ms)}) == Kinds{"small_writes"});
    CHECK(kinds_of({file_with(writing, 5000, 8, 99 * ms)}).empty());
    CHECK(kinds_of({file_with(writing, 5000, 8, 21 * ms)}, 30 * ms) == Kinds{"small_writes"});
    CHECK(kinds_of({file_with(writing, 5000, 8, 19 * ms)}, 30 * ms).empty());
    CHECK(kinds_of({file_with(writing, 50, 8, 500 * ms)}) == Kinds{"small_writes"});
    CHECK(kinds_of({file_with(writing, 50, 8, 150 * ms)}, second).empty());
    CHECK(kinds_of({file_with(writing, 10, 8, 500 * ms)}).empty());
}

TEST_CASE("the same calls are small on one storage and large on another") {
    HandBuilt run(40 * second);
    SECTION("a high latency") {
        run.add_program({on_storage(10 * ms, 1'000'000'000, 1000, 64 << 10, "/a"),
                         on_storage(10 * ms, 1'000'000'000, 4, 64 << 20, "/b")});
        REQUIRE(run.kinds() == Kinds{"small_writes"});
        CHECK(run.seconds() == about(10));
        CHECK(run.first().claim == Finding::Claim::saving);
        CHECK_THAT(run.first().evidence, Catch::Contains("a write costs 10.0 ms, and its bytes move at 953."));
    }
    SECTION("a low bandwidth") {
        run.add_program(
            {on_storage(100 * us, 4'000'000, 1000, 64 << 10, "/a"), on_storage(100 * us, 4'000'000, 50, 100, "/b")});
        CHECK(run.kinds() == Kinds{"io_bound"});
    }
    SECTION("a latency so high that a mebibyte is small") {
        run.add_program({on_storage(20 * ms, 1'000'000'000, 1000, mebibyte, "/a"),
                         on_storage(20 * ms, 1'000'000'000, 2, 512 * mebibyte, "/b")});
        REQUIRE(run.kinds() == Kinds{"small_writes"});
        CHECK(run.seconds() == about(20));
    }
}

TEST_CASE("calls of one size get the default bandwidth, and a rough saving") {
    HandBuilt run(2 * second);
    // The writes of a log that stays in memory say nothing about the storage.
    run.add_program({file_with(writing, 1000, 50'000, 1200 * ms), file_with(writing, 100, 50, 200 * us, "/log")});
    REQUIRE(run.kinds() == Kinds{"small_writes"});
    CHECK(run.first().claim == Finding::Claim::rough_saving);
    // The bytes need 0.2 s at 250 MB/s, and 48 calls of a mebibyte remain.
    CHECK(run.seconds() == about((1000 - 48) * 0.001));
}

TEST_CASE("time that a fix would not save is not at stake") {
    CHECK(kinds_of({file_with(writing, 5000, mebibyte, 9 * second)}) == Kinds{"io_bound"});
    CHECK(kinds_of({file_with(reading, 1'000'000, 4096, 3 * second)}) == Kinds{"io_bound"}); // over 1 GB/s already

    FileData checkpoints = file_with(writing, 50, 100 * mebibyte, second);
    checkpoints.counters.dup_map_sync_rename.fsyncs = 50;
    checkpoints.counters.dup_map_sync_rename.sync_time = 8 * second;
    CHECK(kinds_of({checkpoints}) == Kinds{"io_bound"});
}

TEST_CASE("reads that the kernel has read ahead for are not small") {
    const FileData file = file_with(reading, 50'000, 4096, 3200 * ms);
    CHECK(kinds_of({file}, 4 * second, with_call_times(IoOperation::read, {{50'000, 64 * us}})) ==
          Kinds{"small_reads"});
    CHECK(kinds_of({file}, 4 * second, with_call_times(IoOperation::read, {{48'500, us}, {1500, 2 * ms}})) ==
          Kinds{"io_bound"});
}

TEST_CASE("a tenth of the run in I/O gets a finding, if it is 200 ms") {
    CHECK(kinds_of({file_with(reading, 50, mebibyte, 1001 * ms)}) == Kinds{"io_bound"});
    CHECK(kinds_of({file_with(reading, 50, mebibyte, 999 * ms)}).empty());
    CHECK(kinds_of({file_with(reading, 50, mebibyte, 199 * ms)}, 200 * ms).empty());

    HandBuilt run;
    run.add_program({file_with(writing, 50'000, 8, 5 * second, "/log"), file_with(reading, 300, mebibyte, 3 * second)});
    REQUIRE(run.kinds() == Kinds{"small_writes", "io_bound"});
    CHECK(run.seconds(1) == about(3));
    CHECK(run.verdict.findings[1].path == "/data");
    CHECK_THAT(run.verdict.findings[1].evidence,
               Catch::Contains("300 reads of 300.0 MiB in all, which took 3.00 s: 10.0 ms a call, and 100.0 MiB/s"));
}

TEST_CASE("a few calls that block are no small calls") {
    FileData file = file_with(writing, 5000, 8, 5 * second + 5 * ms);
    file.counters.transfers[writing].slowest_time = second;
    HandBuilt run;
    run.add_program({file}, with_call_times(IoOperation::write, {{4995, us}, {5, second}}));
    REQUIRE(run.kinds() == Kinds{"blocked_calls"});
    CHECK(run.seconds() == about(5));
    CHECK(run.first().claim == Finding::Claim::spent);
}

TEST_CASE("large reads between empty ones are not blocked") {
    FileData file = file_with(reading, 12, 16 * mebibyte, 48 * second);
    file.counters.transfers[reading].sizes[0] = 12;
    file.read_ranges = {{0, 16 * mebibyte}};
    CHECK(kinds_of({file}, 50 * second, with_call_times(IoOperation::read, {{12, ms}, {12, 4 * second}})) ==
          Kinds{"rereading"});
}

TEST_CASE("the read at a file's end shows that slow calls of one size are not all latency") {
    const FileData file = file_with(reading, 128, 128 << 10, 128 * 14 * ms);
    CHECK(kinds_of({file}, 2 * second, with_call_times(IoOperation::read, {{128, 14 * ms}})) == Kinds{"small_reads"});
    CHECK(kinds_of({file}, 2 * second, with_call_times(IoOperation::read, {{1, ms}, {128, 14 * ms}})) ==
          Kinds{"io_bound"});
}

TEST_CASE("the evidence keeps reads and writes apart") {
    HandBuilt run;
    FileData file = file_with(writing, 12'000, 8192, 3 * second);
    SECTION("empty reads do not halve the size of the writes") {
        file.counters.transfers[reading] = file_with(reading, 12'000, 0, second).counters.transfers[reading];
        run.add_program({file});
        REQUIRE(run.kinds() == Kinds{"small_writes", "empty_reads"});
        CHECK_THAT(run.first().evidence, Catch::StartsWith("12,000 writes of 8192 B on average took 3.00 s."));
        CHECK_THAT(run.verdict.findings[1].evidence, Catch::StartsWith("12,000 of 12,000 reads returned nothing"));
        CHECK(run.seconds(1) == about(1));
    }
    SECTION("a pattern in both directions counts each") {
        file.counters.transfers[writing].consecutive = 0;
        file.counters.transfers[reading] = file.counters.transfers[writing];
        run.add_program({file});
        REQUIRE(run.kinds() == Kinds{"random_access"});
        CHECK_THAT(run.first().evidence, Catch::StartsWith("12,000 reads and 12,000 writes of 8192 B"));
        CHECK(run.first().files == 1);
    }
}

TEST_CASE("only storage has small I/O, and only waiting for others is no I/O at all") {
    FileData file = file_with(reading, 5000, 1, 9 * second);
    using enum FileKind;
    for (const auto& [kind, path] :
         {std::pair{pipe, "/fifo"}, {socket, "(sockets)"}, {unknown, "<STDIN>"}, {device, "/dev/pts/1"}}) {
        std::tie(file.kind, file.path) = std::pair(kind, path);
        CHECK(kinds_of({file}).empty());
    }
    for (const auto& [kind, path] : {std::pair{device, "/dev/urandom"}, {regular, "/proc/stat"}}) {
        std::tie(file.kind, file.path) = std::pair(kind, path);
        CHECK(kinds_of({file}) == Kinds{"io_bound"});
    }
}

TEST_CASE("a packaged tool's reads of the system's own files are worth a change only for much time") {
    const auto scattered = [](const char* path, uint64_t time) {
        FileData file = file_with(reading, 200, 3000, time, path);
        file.counters.transfers[reading].consecutive = 0;
        file.counters.transfers[reading].max_byte = 100 * mebibyte;
        return file;
    };
    const auto kinds = [](const char* program, const FileData& file) {
        return kinds_of({file}, 3 * second, {.program = program});
    };
    const char* const classes = "/usr/lib/jvm/java-17/lib/modules";
    CHECK(kinds("/usr/bin/javac", scattered(classes, 180 * ms)).empty());
    CHECK(kinds("/usr/bin/javac", scattered(classes, 2 * second)) == Kinds{"random_access"});
    CHECK(kinds("/usr/bin/sqlite3", scattered("/data/table", 180 * ms)) == Kinds{"random_access"});
    CHECK(kinds("./solver", scattered("/usr/share/tables/data", 180 * ms)) == Kinds{"random_access"});

    SECTION("and they neither hide its reads of the user's files nor add to them") {
        HandBuilt both{3 * second};
        both.add_program({scattered(classes, 150 * ms), scattered("/data/library.jar", 100 * ms)},
                         {.program = "/usr/bin/javac"});
        REQUIRE(both.kinds() == Kinds{"random_access"});
        CHECK(both.first().path == "/data/library.jar");
        CHECK(both.seconds(0) <= 0.1);

        CHECK(kinds_of({scattered(classes, 90 * ms), scattered("/data/library.jar", 25 * ms),
                        scattered("/usr/share/java/a.jar", 20 * ms)},
                       3 * second, {.program = "/usr/bin/javac"})
                  .empty());
    }
}

TEST_CASE("rereading in small pieces divides the time, and scratch data is not reread") {
    FileData file = file_with(reading, 40'000, 10, 4 * second);
    file.counters.transfers[reading].max_byte = uint64_t{1} << 40;
    file.read_ranges = {{0, 60'000}, {50'000, 70'000}, {1 << 30, (1 << 30) + 30'000}};
    HandBuilt run;
    run.add_program({file});
    REQUIRE(run.kinds() == Kinds{"rereading", "small_reads"});
    CHECK(run.seconds(0) == about(3));
    CHECK(run.seconds(1) == about(1));
    CHECK_THAT(run.first().evidence, Catch::Contains("at most 97.7 KiB are distinct, so each byte 4 times"));

    file.counters.transfers[writing].bytes = 400'000;
    CHECK(kinds_of({file}) == Kinds{"small_reads"});
}

TEST_CASE("later passes that come from the cache put only their own time at stake") {
    FileData file = file_with(reading, 400, mebibyte, 5060 * ms);
    file.read_ranges = {{0, 100 * mebibyte}};
    CHECK(kinds_of({file}, 10 * second, with_call_times(IoOperation::read, {{100, 50 * ms}, {300, 200 * us}})) ==
          Kinds{"io_bound"});
}

TEST_CASE("jumps are strided if a few gaps explain them") {
    FileData file = file_with(reading, 10'000, 8, second);
    file.counters.transfers[reading].consecutive = 0;
    file.counters.transfers[reading].skips = 9999;
    file.tables[strides_table] = {{57, 4000}};
    CHECK(kinds_of({file}) == Kinds{"random_access"});
    file.tables[strides_table].push_back({57, 4000});
    CHECK(kinds_of({file}) == Kinds{"strided_access"});
    file.counters.transfers[reading].skips = 5000;
    CHECK(kinds_of({file}) == Kinds{"random_access"});
}

TEST_CASE("frequent syncs") {
    HandBuilt run;
    FileData file = file_with(writing, 900, 4096, 4 * second);
    DupMapSyncRename& rare = file.counters.dup_map_sync_rename;
    double saving = 4;
    SECTION("their time is part of the writes', as in a Darshan log") {
        rare.fsyncs = 900;
    }
    SECTION("the file was opened with O_SYNC") {
        rare.synchronous_opens = 1;
    }
    SECTION("a log keeps its writes") {
        rare = {.fsyncs = 900, .sync_time = 3 * second};
        saving = 3;
    }
    SECTION("a database loses them") {
        rare = {.fsyncs = 900, .sync_time = 3 * second};
        file.counters.transfers[writing].max_byte = 16'383;
        saving = 7;
    }
    run.add_program({file});
    REQUIRE(run.kinds() == Kinds{"frequent_syncs"});
    CHECK(run.seconds() == about(saving));
}

TEST_CASE("advice does not ask for what the program already does") {
    const auto advice = [](uint64_t size, uint64_t flushes, const std::string& program = "./solver") {
        FileData file;
        file.path = "/data";
        file.counters.stream = {.opens = 1, .flushes = flushes};
        file.counters.stream.transfers[writing] = {.kernel_calls = 1000, .kernel_bytes = 1000 * size, .time = second};
        HandBuilt run;
        run.add_program({file}, {.program = program});
        REQUIRE(run.kinds() == Kinds{"small_writes"});
        return run.first().advice;
    };
    CHECK_THAT(advice(20, 1000), Catch::StartsWith("Do not call fflush"));
    CHECK_THAT(advice(4096, 0), Catch::Contains("setvbuf") && !Catch::Contains("flush"));
    CHECK_THAT(advice(4096, 0, "/usr/bin/sort"), Catch::Contains("an option") && !Catch::Contains("setvbuf"));
}

} // namespace iogauge::analysis
