// Which processes decide a run's length.
#include "command/analysis/critical_path.hpp"
#include "hand_built.hpp"

namespace iogauge::analysis {
namespace {

// A shell that runs for 10 s, and its children. Times are in seconds.
struct Script : HandBuilt {
    Script() { add(0, 10, 0, 0).parent_row.reset(); }

    ProcessRow& add(double start, double length, double computing, double io) {
        ProcessRow& process = job.processes.emplace_back();
        process.rank = static_cast<int>(job.processes.size() - 1);
        process.fate = Fate::exited;
        process.parent_row = 0;
        process.start = scaled(second, start);
        process.elapsed = scaled(second, length);
        process.use.cpu_time = scaled(second, computing);
        process.totals.direct[writing].time = scaled(second, io);
        if (io != 0)
            add_program({file_with(writing, 10'000, 8, scaled(second, io))},
                        {.rank = process.rank, .process = job.processes.size() - 1, .program = "writer"});
        return process;
    }

    // Of the small writes.
    double at_stake() { return kinds().empty() ? 0 : seconds(); }
};

} // namespace

TEST_CASE("steps add up, and parallel workers do not") {
    Script script;
    const bool in_turn = GENERATE(true, false);
    for (int step = 0; step < 5; ++step)
        script.add(in_turn ? 2 * step : 0, 2, 1, 1);
    CHECK(script.at_stake() == about(in_turn ? 5 : 1));
    CHECK_THAT(script.first().evidence, Catch::StartsWith("50,000 writes") && Catch::Contains("5 runs of the program"));
    CHECK_THAT(script.verdict.headline(),
               Catch::StartsWith(in_turn ? "I/O took 50% of this run; 50% was computing. 1 finding"
                                         : "I/O took 10% of this run; 10% was computing and 80% waiting."));
}

TEST_CASE("a writer that nobody waits for puts nothing at stake") {
    Script script;
    script.add(0, 3, 0, 3);
    SECTION("beside a sibling that computes") {
        script.add(0, 10, 10, 0);
    }
    SECTION("beside a sibling that sleeps") {
        script.add(0.1, 9.9, 0, 0);
    }
    SECTION("still running when the command has ended") {
        script.job.fate = Fate::exited;
        script.job.processes[1].fate = Fate::running;
    }
    SECTION("beside a parent that computes") {
        script.job.processes[0].use.cpu_time = 10 * second;
    }
    CHECK(script.at_stake() == 0);
    CHECK(script.verdict.health == Health::healthy);
    CHECK_THAT(script.verdict.headline(), Catch::StartsWith("I/O took 0% of this run"));
}

TEST_CASE("a longer sibling does not hide a writer that the job waits for") {
    Script script;
    script.add(0, 3, 0, 3);
    SECTION("it waits for the writer on a pipe") {
        script.add(0, 10, 7, 0).pipe_time = 3 * second;
    }
    SECTION("it is a watchdog, which is killed") {
        script.add(0, 10, 0, 0).fate = Fate::signalled;
    }
    SECTION("the next step starts when the writer ends") {
        script.add(0, 10, 0, 0);
        script.add(3, 7, 7, 0);
    }
    CHECK(script.at_stake() == about(3));
}

TEST_CASE("of a pipeline, only the slowest part counts") {
    Script script;
    const bool is_slowest = GENERATE(true, false);
    script.add(0, 10, is_slowest ? 6 : 0, 4);
    script.add(0, 10, is_slowest ? 5 : 10, 0);
    CHECK(script.at_stake() == about(is_slowest ? 4 : 0));
}

TEST_CASE("the child that a rank waits for is part of that rank") {
    Script script;
    script.job.processes[0].called_mpi = true;
    script.add_rank(10 * second);
    script.add(1, 8, 0, 8).rank = GENERATE(0, 1);
    CHECK(script.at_stake() == about(8));
    CHECK_THAT(script.verdict.headline(), Catch::StartsWith("I/O took 80% of this run"));
}

TEST_CASE("a thread that writes while another computes throughout has no saving") {
    const bool is_main = GENERATE(true, false);
    Script script;
    script.job.processes[0].use.cpu_time = 10 * second;
    Totals writer;
    writer.direct[writing].time = 5 * second;
    script.add_program({file_with(writing, 10'000, 8, 5 * second)},
                       {.totals = writer, .threads = {writer, {}}, .main_thread = is_main ? writer : Totals{}});
    CHECK(script.kinds() == Kinds{is_main ? "small_writes" : "io_bound"});
}

TEST_CASE("a parent's own work counts in full beside that of the child that it waits for") {
    Script script;
    script.job.processes[0].use.cpu_time = 5 * second;
    script.add(5, 5, 0, 2);
    CHECK(script.at_stake() == about(2));
    CHECK_THAT(script.verdict.headline(),
               Catch::StartsWith("I/O took 20% of this run; 50% was computing and 30% waiting"));
}

} // namespace iogauge::analysis
