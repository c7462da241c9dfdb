// The findings about ranks, and the verdict.
#include "hand_built.hpp"

#include <set>

namespace iogauge::analysis {

TEST_CASE("collective calls are not told to be collective, and waiting in them is not I/O") {
    HandBuilt run;
    for (const int rank : {0, 1}) {
        FileData file = through_mpiio(file_with(writing, 20'000, 1024, second), mpiio::collective);
        file.counters.mpi.transfers[writing].time = (rank == 0 ? 9 : 4) * second;
        run.add_files_of_rank(rank, {file});
    }
    REQUIRE(run.kinds() == Kinds{"small_collectives"});
    CHECK(run.seconds() == Approx(4).epsilon(0.05));
    CHECK_THAT(run.first().advice, Catch::StartsWith("Move more in each collective call"));
}

TEST_CASE("one MPI-IO call does not hide the program's own calls on the file") {
    FileData file = file_with(writing, 100'000, 8, 9 * second);
    file.counters.has_layer[IoLayer::mpiio] = true;
    file.counters.mpi.transfers[reading] = {.calls = {1}, .bytes = 8, .time = ms};
    CHECK(kinds_of({file}) == Kinds{"small_writes"});
}

TEST_CASE("a view that is set again and again") {
    HandBuilt run;
    FileData file = through_mpiio(file_with(writing, 4, 10 * mebibyte, 100 * ms), mpiio::collective);
    file.counters.mpi.views = 1000;
    file.counters.mpi.meta_time = 3100 * ms;
    run.add_program({file}, {.is_mpi = true, .view_time = 3 * ms});
    REQUIRE(run.kinds(2) == Kinds{"repeated_views"});
    CHECK(run.seconds() == about(3));
}

TEST_CASE("one aggregator for many ranks") {
    HandBuilt run;
    for (int rank = 0; rank < 4; ++rank) {
        FileData file = through_mpiio(file_with(writing, 4, 4 * mebibyte, 8 * second), mpiio::collective);
        file.counters.transfers[writing] =
            rank == 0 ? file_with(writing, 4, 16 * mebibyte, 8 * second).counters.transfers[writing] : Transfers{};
        run.add_files_of_rank(rank, {file});
    }
    const int64_t stripes = GENERATE(0, 1, 8);
    Component component{.stripe_count = stripes};
    for (int64_t target = 0; target < stripes; ++target)
        component.targets.push_back(target);
    run.job.stripes.by_path["/data"] = {{.components = {component}}};
    REQUIRE(run.kinds() == Kinds{stripes == 1 ? "few_stripes" : "few_aggregators"});
    CHECK(run.seconds() == about(6));
    CHECK_THAT(run.first().evidence, Catch::Contains("Rank 0 moved 64.0 MiB of its 64.0 MiB, in 8.00 s"));
}

TEST_CASE("slow storage is traced to a file, a node or a target, and is no load imbalance") {
    using Ranks = std::set<int>;
    const auto [kind, slow] =
        GENERATE(table<std::string, Ranks>({{"slow_file", {2}}, {"slow_node", {2, 3}}, {"slow_target", {1, 3}}}));
    HandBuilt run;
    for (int rank = 0; rank < 4; ++rank) {
        const std::string path = "/" + std::to_string(rank);
        const uint64_t io = (slow.contains(rank) ? 5000 : 500) * ms;
        run.add_files_of_rank(rank, {file_with(writing, 100, mebibyte, io, path)});
        run.add_rank(5 * second + io, io);
        run.job.stripes.by_path[path] = {{.components = {{.stripe_count = 1, .targets = {rank % 2}}}}};
        ProcessRow& process = run.job.processes.emplace_back();
        process.rank = rank;
        process.host = rank < 2 ? "first" : "second";
    }
    REQUIRE(run.kinds() == Kinds{kind});
    CHECK(run.seconds() == about(4.5));
    CHECK_THAT(run.first().evidence, Catch::Contains(kind == "slow_node"     ? "on second"
                                                     : kind == "slow_target" ? "target 1"
                                                                             : "Rank 2"));
}

TEST_CASE("a rank's lead in I/O is no load imbalance, even where no finding has it") {
    HandBuilt run;
    run.add_files_of_rank(0, {folder_with({{IoOperation::other, {1000, 0, 900 * ms}}}, "/etc")});
    run.add_rank(10 * second, 900 * ms);
    run.add_rank(9100 * ms);
    CHECK(run.kinds().empty());
}

TEST_CASE("time that even the busiest rank spends in MPI gets a finding, unless it is the usual start") {
    const std::string function = GENERATE("MPI_Allreduce", "MPI_Init");
    HandBuilt run(3 * second);
    run.add_rank(2 * second, 0, function);
    run.add_rank(2 * second, 0, function);
    REQUIRE(run.kinds() == (function == "MPI_Init" ? Kinds{} : Kinds{"mpi_bound"}));
    CHECK_THAT(run.verdict.headline(),
               Catch::StartsWith("I/O took 0% of this run and MPI 33%") && !Catch::Contains("at stake"));
    if (function != "MPI_Init")
        CHECK_THAT(run.first().evidence, Catch::Contains("MPI_Allreduce: 1 call took 1.00 s"));
}

TEST_CASE("files add up in one finding, and ranks do not") {
    const int ranks = GENERATE(1, 10'000);
    HandBuilt run;
    for (int rank = 0; rank < ranks; ++rank) {
        std::array<std::string, 4> paths;
        std::vector<FileData> files;
        for (uint64_t file = 1; file <= paths.size(); ++file) {
            paths.at(file - 1) = "/" + std::to_string(rank) + "/" + std::to_string(file);
            files.push_back(
                file_with(writing, 2000, 8, file * (rank == ranks - 1 ? 200 : 100) * ms, paths.at(file - 1)));
        }
        run.add_program(files, {rank, ranks > 1});
    }
    REQUIRE(run.kinds() == Kinds{"small_writes"});
    const Finding& finding = run.verdict.findings[0];
    CHECK(run.seconds() == about(2));
    CHECK(finding.share == about(0.2));
    CHECK(finding.files == 4);
    CHECK(finding.path == "/" + std::to_string(ranks - 1) + "/4");
    CHECK_THAT(finding.advice, !Catch::Contains("MPI")); // No file is shared.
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
    CHECK_THAT(run.verdict.headline(), Catch::Contains("only a trace"));
}

TEST_CASE("a record for all ranks is judged by its slowest") {
    HandBuilt run;
    SECTION("small writes") {
        run.add_shared_file(file_with(writing, 100'000, 8, 100 * second), 100, {7, 8000, 1500 * ms});
        REQUIRE(run.kinds(100) == Kinds{"small_writes"});
        CHECK(run.seconds() == about(1.5));
        CHECK_THAT(run.first().evidence, Catch::StartsWith("100,000 writes of 8 B on average took 100.00 s."));
    }
    SECTION("one rank ten times slower than 99 others") {
        run.add_shared_file(file_with(writing, 1000, mebibyte, 109 * second / 2), 100, {7, 10 * mebibyte, 5 * second});
        REQUIRE(run.kinds(100) == Kinds{"straggler"});
        CHECK(run.seconds() == about(4.5));
    }
    SECTION("one rank half as slow again, with half as many bytes again") {
        run.add_shared_file(file_with(writing, 100, mebibyte, 10 * second), 2, {1, 60 * mebibyte, 6 * second});
        REQUIRE(run.kinds(2) == Kinds{"io_bound", "straggler"});
        CHECK(run.seconds(1) == about(1));
    }
    SECTION("one rank with all the bytes") {
        run.add_shared_file(file_with(writing, 100, mebibyte, 8 * second), 4, {3, 100 * mebibyte, 8 * second});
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
    run.add_shared_file(file, 100, {7, mebibyte, second});
    CHECK(run.kinds(100) == Kinds{"io_bound"});
}

TEST_CASE("an aggregator of collective MPI-IO is neither a lone writer nor a straggler") {
    const auto form = GENERATE(mpiio::collective, mpiio::independent);
    HandBuilt run;
    run.add_files_of_rank(0, {through_mpiio(file_with(writing, 100, mebibyte, 5 * second), form)});
    CHECK(run.kinds(4) == (form == mpiio::collective ? Kinds{"io_bound"} : Kinds{"one_rank_io"}));
}

TEST_CASE("the wait for a lone writer is neither imbalance nor waiting at a collective") {
    const bool others_wait = GENERATE(true, false);
    HandBuilt run;
    run.add_files_of_rank(0, {file_with(writing, 100, mebibyte, 4 * second)});
    run.add_rank(10 * second, 4 * second);
    run.add_rank(others_wait ? 6 * second : 10 * second);
    run.add_wait(WaitPattern::collective, 1, 0, others_wait ? 4 * second : 0);
    CHECK(run.kinds() == (others_wait ? Kinds{"one_rank_io"} : Kinds{"io_bound"}));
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
        [](HandBuilt& run) { run.job.notes = recording::io_uring_unseen; },
        [](HandBuilt& run) { run.job.uncounted_calls = 1; },
        [](HandBuilt& run) { run.job.totals.mapped_bytes = 1000 * mebibyte; },
        [](HandBuilt& run) {
            run.job.bypasses = {{.bytes = {mebibyte, 0}}};
        },
        [](HandBuilt& run) {
            run.job.missing_ranks = {{1, 3}};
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
