// The rules' edges, on jobs that are built by hand.
#include "command/analysis/findings/findings.hpp"
#include "command/analysis/findings/symptoms.hpp"

#include <catch2/catch.hpp>

namespace iogauge::analysis {
namespace {

using Kinds = std::vector<std::string>;
using recording::FileData;

constexpr uint64_t ms = 1'000'000;
constexpr uint64_t second = 1000 * ms;
constexpr uint64_t mebibyte = 1 << 20;

// Opened once, and moved from start to end.
FileData file_with(Direction direction, uint64_t calls, uint64_t size, uint64_t time, std::string_view path = "/data") {
    FileData file;
    file.path = path;
    file.kind = FileKind::regular;
    file.counters.has_layer[IoLayer::posix] = true;
    file.counters.open_seek_stat.opens = 1;
    Transfers& side = file.counters.transfers[direction];
    side.sizes[size_bucket(size)] = calls;
    side.bytes = calls * size;
    side.max_byte = side.bytes - 1;
    side.consecutive = calls - 1;
    side.time = time;
    side.slowest_time = time / calls;
    return file;
}

FileData through_mpiio(FileData file, mpiio::Form form) {
    const Transfers& beneath = file.counters.transfers[writing];
    MpiTransfers& side = file.counters.mpi.transfers[writing];
    file.counters.has_layer[IoLayer::mpiio] = true;
    file.counters.mpi.collective_opens = 1;
    side.calls[form] = beneath.calls();
    side.sizes = beneath.sizes;
    side.bytes = beneath.bytes;
    side.time = beneath.time;
    return file;
}

struct HandBuilt {
    Job job;
    SymptomCollector collector;
    Verdict verdict;

    explicit HandBuilt(uint64_t elapsed = 10 * second) { job.elapsed = elapsed; }

    // One that runs as long as the job, and is in MPI_Barrier when it is not busy.
    void add_rank(uint64_t busy, uint64_t io = 0) {
        const auto functions = mpi_functions();
        const auto barrier = std::ranges::find(functions, std::string_view("MPI_Barrier"), &MpiFunction::name);
        const uint64_t run = job.elapsed.value_or(0);
        const auto rank = static_cast<int>(job.mpi.size());
        recording::MpiData data;
        data.process = {MpiProcess::initialised | MpiProcess::finalised, rank, 0, {1, 1 + run}};
        data.threads = 1;
        data.calls[barrier - functions.begin()] = {1, run - busy, {}};
        Totals totals;
        totals.direct[writing].time = io;
        job.mpi.push_back(make_mpi_rank(rank, data, totals, {}, run));
        collector.end_program(rank, true, {});
    }

    void add_wait(WaitPattern pattern, int rank, int awaited, uint64_t time) {
        job.waits = job.waits.value_or(std::vector<Wait>{});
        job.waits->push_back({pattern, rank, "MPI_Something", {}, awaited, 1, time});
    }

    Kinds kinds(uint64_t ranks = 0) {
        job.symptoms = collector.finish(std::max<uint64_t>(ranks, job.mpi.size()));
        verdict = judge(job);
        Kinds kinds;
        for (const Finding& finding : verdict.findings)
            kinds.push_back(finding.kind);
        return kinds;
    }

    [[nodiscard]] double seconds(size_t index = 0) const { return ratio(verdict.findings.at(index).time, second); }
};

Kinds kinds_of(const FileData& file, uint64_t elapsed = 10 * second) {
    HandBuilt run(elapsed);
    run.collector.add_file(0, false, file);
    return run.kinds();
}

Approx about(double seconds) {
    return Approx(seconds).epsilon(0.02);
}

} // namespace

TEST_CASE("a pattern needs 1% of the run, 20 ms and many calls") {
    CHECK(kinds_of(file_with(writing, 5000, 8, 102 * ms)) == Kinds{"small_writes"});
    CHECK(kinds_of(file_with(writing, 5000, 8, 99 * ms)).empty());
    CHECK(kinds_of(file_with(writing, 5000, 8, 21 * ms), 30 * ms) == Kinds{"small_writes"});
    CHECK(kinds_of(file_with(writing, 5000, 8, 19 * ms), 30 * ms).empty());
    CHECK(kinds_of(file_with(writing, 999, 8, 500 * ms)).empty());
    CHECK(kinds_of(file_with(writing, 100, 8, 5 * second)) == Kinds{"small_writes"});
}

TEST_CASE("time that a fix would not save is not at stake") {
    CHECK(kinds_of(file_with(writing, 5000, mebibyte, 9 * second)) == Kinds{"io_bound"});
    CHECK(kinds_of(file_with(reading, 1'000'000, 4096, 3 * second)) == Kinds{"io_bound"}); // over 1 GB/s already

    FileData stalled = file_with(writing, 5000, 8, 5 * second);
    stalled.counters.transfers[writing].slowest_time = 5 * second - 5 * ms;
    CHECK(kinds_of(stalled) == Kinds{"io_bound"});

    FileData checkpoints = file_with(writing, 50, 100 * mebibyte, second);
    checkpoints.counters.dup_map_sync_rename.fsyncs = 50;
    checkpoints.counters.dup_map_sync_rename.sync_time = 8 * second;
    CHECK(kinds_of(checkpoints) == Kinds{"io_bound"});
}

TEST_CASE("a tenth of the run in I/O gets a finding, if it is 200 ms") {
    CHECK(kinds_of(file_with(reading, 50, mebibyte, 1001 * ms)) == Kinds{"io_bound"});
    CHECK(kinds_of(file_with(reading, 50, mebibyte, 999 * ms)).empty());
    CHECK(kinds_of(file_with(reading, 50, mebibyte, 199 * ms), 200 * ms).empty());

    HandBuilt run(854 * ms);
    run.collector.add_file(0, false, file_with(reading, 300, 4096, 798 * ms));
    REQUIRE(run.kinds() == Kinds{"io_bound"});
    CHECK(run.seconds() == about(0.798));
    CHECK_THAT(run.verdict.findings[0].evidence,
               Catch::Contains("300 reads of 1.2 MiB in all, which took 798.0 ms: 2.7 ms a call, and 1.5 MiB/s"));
}

TEST_CASE("collective calls are not told to be collective, and waiting in them is not I/O") {
    HandBuilt run;
    for (const int rank : {0, 1}) {
        FileData file = through_mpiio(file_with(writing, 20'000, 1024, second), mpiio::collective);
        file.counters.mpi.transfers[writing].time = (rank == 0 ? 9 : 4) * second;
        run.collector.add_file(rank, true, file);
    }
    REQUIRE(run.kinds() == Kinds{"io_bound", "small_writes"});
    CHECK(run.seconds() == about(3));
    for (const Finding& finding : run.verdict.findings)
        CHECK_THAT(finding.advice, Catch::StartsWith("Move more in each collective call"));
}

TEST_CASE("the evidence keeps reads and writes apart") {
    HandBuilt run;
    FileData file = file_with(writing, 12'000, 8192, 3 * second);
    SECTION("empty reads do not halve the size of the writes") {
        Transfers& writes = file.counters.transfers[writing];
        writes.sizes[size_bucket(14'548)] = 1;
        writes.bytes += 14'548;
        file.counters.transfers[reading].sizes[0] = 12'000;
        file.tables[sizes_table] = {{1, 12'000}, {8193, 12'000}};
        run.collector.add_file(0, false, file);
        REQUIRE(run.kinds() == Kinds{"small_writes"});
        CHECK_THAT(run.verdict.findings[0].evidence, Catch::StartsWith("12,000 writes of 8192 B"));
    }
    SECTION("a pattern in both directions counts each") {
        file.counters.transfers[writing].consecutive = 0;
        file.counters.transfers[reading] = file.counters.transfers[writing];
        run.collector.add_file(0, false, file);
        REQUIRE(run.kinds() == Kinds{"random_access"});
        CHECK_THAT(run.verdict.findings[0].evidence, Catch::StartsWith("12,000 reads and 12,000 writes of 8192 B"));
    }
}

TEST_CASE("only storage has small I/O") {
    FileData file = file_with(reading, 5000, 1, 9 * second);
    file.kind = GENERATE(FileKind::device, FileKind::pipe, FileKind::socket, FileKind::unknown);
    file.path = file.kind == FileKind::unknown ? GENERATE("<STDIN>", "/dev/pts/1", "/proc/stat") : "/data";
    CHECK(kinds_of(file).empty());
}

TEST_CASE("rereading in small pieces divides the time, and scratch data is not reread") {
    FileData file = file_with(reading, 40'000, 10, 4 * second);
    file.counters.transfers[reading].max_byte = 100'000 - 1;
    HandBuilt run;
    run.collector.add_file(0, false, file);
    REQUIRE(run.kinds() == Kinds{"rereading", "small_reads"});
    CHECK(run.seconds(0) == about(3));
    CHECK(run.seconds(1) == about(1));

    file.counters.transfers[writing].bytes = 400'000;
    CHECK(kinds_of(file) == Kinds{"small_reads"});
}

TEST_CASE("jumps are strided if a few gaps explain them") {
    FileData file = file_with(reading, 10'000, 8, second);
    file.counters.transfers[reading].consecutive = 0;
    file.tables[strides_table] = {{57, 4000}};
    CHECK(kinds_of(file) == Kinds{"random_access"});
    file.tables[strides_table].push_back({57, 4000});
    CHECK(kinds_of(file) == Kinds{"strided_access"});
}

TEST_CASE("syncs are found where their time is part of the writes'") {
    FileData file = file_with(writing, 900, 4096, 9 * second);
    file.counters.dup_map_sync_rename.fsyncs = 900;
    CHECK(kinds_of(file) == Kinds{"frequent_syncs"});
}

TEST_CASE("files add up in one finding, and ranks do not") {
    const int ranks = GENERATE(1, 10'000);
    HandBuilt run;
    for (int rank = 0; rank < ranks; ++rank)
        for (int file = 1; file <= 4; ++file)
            run.collector.add_file(rank, ranks > 1,
                                   file_with(writing, 2000, 8, file * (rank == ranks - 1 ? 200 : 100) * ms,
                                             "/" + std::to_string(rank) + "/" + std::to_string(file)));
    REQUIRE(run.kinds() == Kinds{"small_writes"});
    const Finding& finding = run.verdict.findings[0];
    CHECK(run.seconds() == about(2));
    CHECK(finding.share == about(0.2));
    CHECK(finding.files == 4);
    CHECK(finding.path == "/" + std::to_string(ranks - 1) + "/4");
    CHECK((finding.advice.find("MPI") != std::string::npos) == (ranks > 1));
}

TEST_CASE("processes add up only if they ran one after another") {
    const bool in_turn = GENERATE(true, false);
    HandBuilt run;
    for (int process = 0; process < 5; ++process) {
        const uint64_t start = 1 + (in_turn ? process * second : process);
        run.collector.add_file(process, false, file_with(writing, 2000, 8, 500 * ms));
        run.collector.end_program(process, false, {{}, {}, {start, start + second}});
    }
    REQUIRE(run.kinds() == Kinds{"small_writes"});
    CHECK(run.seconds() == about(in_turn ? 2.5 : 0.5));
}

TEST_CASE("failed lookups and a storm divide the metadata time, and a wait for a lock is neither") {
    ProgramFacts facts;
    facts.totals.opens = {4000, 3000, 4 * second};
    HandBuilt run;
    run.collector.end_program(0, false, facts);
    REQUIRE(run.kinds() == Kinds{"failed_lookups", "metadata_storm"});
    CHECK(run.seconds(0) == about(3));
    CHECK(run.seconds(1) == about(1));

    facts.totals.opens = {4000, 0, 4 * ms};
    facts.totals.other_metadata = {1, 0, 9 * second};
    HandBuilt locked;
    locked.collector.end_program(0, false, facts);
    CHECK(locked.kinds().empty());
    CHECK(locked.verdict.health == Health::healthy);
}

TEST_CASE("a storm of unlinks is found, though it has few opens") {
    ProgramFacts facts;
    facts.totals.opens = {10, 0, 5 * ms};
    facts.totals.other_metadata = {6000, 0, 6 * second};
    HandBuilt run;
    run.collector.end_program(0, false, facts);
    REQUIRE(run.kinds() == Kinds{"metadata_storm"});
    CHECK(run.seconds() == about(6));
}

TEST_CASE("slow unlinks beside fast opens, which may be waits for locks, are named as unjudged") {
    const bool has_opens = GENERATE(true, false);
    ProgramFacts facts;
    facts.totals.opens = has_opens ? Tally{6000, 0, 30 * ms} : Tally{};
    facts.totals.other_metadata = {6000, 0, 6 * second};
    HandBuilt run;
    run.collector.end_program(0, false, facts);
    REQUIRE(run.kinds() == (has_opens ? Kinds{"metadata_storm"} : Kinds{}));
    CHECK(run.verdict.health != Health::healthy);
    CHECK_THAT(run.verdict.headline, Catch::Contains(has_opens ? "5.70 s in calls such as unlink" : "6.00 s in calls"));
    if (has_opens)
        CHECK_THAT(run.verdict.findings[0].evidence, Catch::Contains("took 6.03 s"));
}

TEST_CASE("a job whose waits are not all known is not called healthy") {
    for (const int flaw : {0, 1, 2}) {
        HandBuilt run;
        run.add_rank(10 * second);
        run.add_rank(10 * second);
        run.job.waits.emplace();
        if (flaw == 1)
            run.job.mpi[1].data.calls_under_way.push_back(0);
        if (flaw == 2)
            run.job.notes = recording::trace_limit_reached;
        CHECK(run.kinds().empty());
        CHECK(run.verdict.health == (flaw == 0 ? Health::healthy : Health::unknown));
    }
}

TEST_CASE("one rank that never waits does not make a job without a trace healthy") {
    HandBuilt run;
    run.add_rank(7 * second);
    run.add_rank(7 * second);
    // The first ends early, having spent nothing in MPI.
    recording::MpiData data = run.job.mpi[0].data;
    data.process.run.end = 1 + 7 * second;
    data.calls.clear();
    run.job.mpi[0] = make_mpi_rank(0, data, {}, {}, 7 * second);
    CHECK(run.kinds().empty());
    CHECK(run.verdict.health == Health::unknown);
    CHECK_THAT(run.verdict.headline, Catch::Contains("15% of the run in MPI"));
}

TEST_CASE("a record for all ranks is judged by its slowest") {
    HandBuilt run;
    SECTION("small writes") {
        run.collector.add_shared_file(file_with(writing, 100'000, 8, 100 * second), 100, {7, 8000, 3 * second});
        REQUIRE(run.kinds(100) == Kinds{"small_writes"});
        CHECK(run.seconds() == about(3));
    }
    SECTION("one rank ten times slower than 99 others") {
        run.collector.add_shared_file(file_with(writing, 100, mebibyte, 109 * second / 2), 100,
                                      {7, mebibyte, 5 * second});
        REQUIRE(run.kinds(100) == Kinds{"straggler"});
        CHECK(run.seconds() == about(4.5));
    }
    SECTION("one rank half as slow again, with half as many bytes again") {
        run.collector.add_shared_file(file_with(writing, 100, mebibyte, 10 * second), 2,
                                      {1, 60 * mebibyte, 6 * second});
        REQUIRE(run.kinds(2) == Kinds{"straggler"});
        CHECK(run.seconds() == about(1));
    }
    SECTION("one rank with all the bytes") {
        run.collector.add_shared_file(file_with(writing, 100, mebibyte, 8 * second), 4,
                                      {3, 100 * mebibyte, 8 * second});
        REQUIRE(run.kinds(4) == Kinds{"one_rank_io"});
        CHECK(run.seconds() == about(6));
    }
    CHECK(run.verdict.findings.at(0).rank > 0);
    CHECK(run.verdict.findings.at(0).files == 1);
}

TEST_CASE("ranks that each read a file once do not reread it") {
    FileData file = file_with(reading, 100, mebibyte, 100 * second);
    file.counters.transfers[reading].max_byte = mebibyte - 1;
    HandBuilt run;
    run.collector.add_shared_file(file, 100, {7, mebibyte, second});
    CHECK(run.kinds(100) == Kinds{"io_bound"});
}

TEST_CASE("an aggregator of collective MPI-IO is neither a lone writer nor a straggler") {
    const auto form = GENERATE(mpiio::collective, mpiio::independent);
    HandBuilt run;
    run.collector.add_file(0, true, through_mpiio(file_with(writing, 100, mebibyte, 5 * second), form));
    CHECK(run.kinds(4) == (form == mpiio::collective ? Kinds{"io_bound"} : Kinds{"one_rank_io"}));
}

TEST_CASE("the wait for a lone writer is neither imbalance nor waiting at a collective") {
    const bool others_wait = GENERATE(true, false);
    HandBuilt run;
    run.collector.add_file(0, true, file_with(writing, 100, mebibyte, 4 * second));
    run.add_rank(10 * second, 4 * second);
    run.add_rank(others_wait ? 6 * second : 10 * second);
    run.add_wait(WaitPattern::collective, 1, 0, others_wait ? 4 * second : 0);
    CHECK(run.kinds() == (others_wait ? Kinds{"one_rank_io"} : Kinds{"io_bound"}));
}

TEST_CASE("a rank whose storage is slow is no load imbalance") {
    HandBuilt run;
    run.collector.add_file(0, true, file_with(writing, 100, mebibyte, 5 * second, "/0"));
    run.collector.add_file(1, true, file_with(writing, 100, mebibyte, second, "/1"));
    run.add_rank(10 * second, 5 * second);
    run.add_rank(6 * second, second);
    CHECK(run.kinds() == Kinds{"io_bound"});
}

TEST_CASE("a second of waiting has one cause") {
    HandBuilt run;
    SECTION("the same rank is always last at the barrier") {
        for (const uint64_t busy : {10, 7, 7})
            run.add_rank(busy * second);
        for (const int rank : {1, 2})
            run.add_wait(WaitPattern::collective, rank, 0, 3 * second);
        CHECK(run.kinds() == Kinds{"load_imbalance"});
    }
    SECTION("ranks take turns at being last") {
        for (const int rank : {0, 1}) {
            run.add_rank(7 * second);
            run.add_wait(WaitPattern::collective, rank, 1 - rank, 3 * second);
        }
        CHECK(run.kinds() == Kinds{"collective_wait"});
    }
    SECTION("a late sender holds up one rank, and through it the others") {
        for (const uint64_t busy : {10, 7, 7})
            run.add_rank(busy * second);
        run.add_wait(WaitPattern::late_sender, 1, 0, 3 * second);
        run.add_wait(WaitPattern::collective, 2, 1, 3 * second);
        CHECK(run.kinds() == Kinds{"late_sender"});
    }
    CHECK(run.seconds() == about(3));
}

TEST_CASE("a master that waits for 199 busy workers puts nothing at stake") {
    HandBuilt run;
    for (int rank = 0; rank < 200; ++rank)
        run.add_rank(rank == 0 ? 0 : 10 * second);
    run.add_wait(WaitPattern::late_sender, 0, 1, 10 * second);
    CHECK(run.kinds().empty());
}

TEST_CASE("a run that cannot be judged is not called healthy") {
    const std::function<void(HandBuilt&)> blindfolds[] = {
        [](HandBuilt& run) { run.job.level = Level::count; },
        [](HandBuilt& run) { run.job.elapsed.reset(); },
        [](HandBuilt& run) { run.job.notes = recording::used_io_uring; },
        [](HandBuilt& run) { run.job.uncounted_calls = 1; },
        [](HandBuilt& run) { run.job.totals.mapped_bytes = 1000 * mebibyte; },
        [](HandBuilt& run) {
            run.job.bypasses = {{.bytes = {mebibyte, 0}}};
        },
        [](HandBuilt& run) {
            run.job.missing_ranks = {{1, 3}};
        },
        [](HandBuilt& run) {
            run.add_rank(5 * second);
            run.add_rank(5 * second);
        }};
    for (const auto& blindfold : blindfolds) {
        HandBuilt run;
        blindfold(run);
        CHECK(run.kinds().empty());
        CHECK(run.verdict.health == Health::unknown);
    }
    HandBuilt run;
    CHECK(run.kinds().empty());
    CHECK(run.verdict.health == Health::healthy);
}

} // namespace iogauge::analysis
