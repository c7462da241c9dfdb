// Programs that probe for MPI, load several, or make unusual requests.
#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {
namespace {

using Catch::Contains;

constexpr const char* bytes_lost = "bytes may be too low";

std::string hazard(const std::string& name) {
    return built("tests/library/mpi_hazards/" + name);
}

std::string plugin(const std::string& mpi) {
    return hazard("libplugin_" + mpi + ".so");
}

Measured measure_requests(const TempDir& dir, const std::string& scenario) {
    return measure_job(dir, {hazard("requests_" + tested_mpi()), scenario});
}

TEST_CASE("without MPI, weak references to it are null", "[no_mpi]") {
    const TempDir dir;
    CHECK(measure(dir, {hazard("weak")}).out == "0 0 0 0\n");
    CHECK(run({hazard("weak_with_papi")}).out == "0 0 0 0\n");
    CHECK(measure(dir, {hazard("weak")}, {}, {{"IOGAUGE_REBIND", "0"}}).out == "1 1 0 1\n");
    CHECK(run({hazard("weak_with_papi")}, {.variables = {{"IOGAUGE_REBIND", "0"}}}).out == "1 1 0 1\n");
}

TEST_CASE("with MPI, weak references find just what it has", "[mpich][openmpi]") {
    const TempDir dir;
    const Words program{hazard("weak_" + tested_mpi())};
    const std::string unmeasured = run(program).out;
    REQUIRE_THAT(unmeasured, Catch::StartsWith("1 1 1 "));
    CHECK(measure(dir, program).out == unmeasured);
}

TEST_CASE("a serial stub and a real MPI each keep their callers", "[mpich][openmpi]") {
    const TempDir dir;
    const Words stub{plugin("stub"), "work"};
    const Words real{plugin(tested_mpi()), "work"};
    const bool stub_first = GENERATE(true, false);
    const Words steps =
        stub_first ? stub + real + stub + real : Words{real[0], "load", stub[0], "load"} + real + stub + real + stub;

    const Measured job = measure_job(dir, Words{hazard("host")} + steps + Words{plugin(tested_mpi()), "finish"}, 1);

    CHECK(job.out == (stub_first ? "7/42 0/1 7/42 1/1 0" : "0/1 7/42 1/1 7/42 0"));
    CHECK(function_row(job, "MPI_Barrier").number("calls") == 2);
    CHECK_THAT(job.text({"--view", "mpi"}), !Contains("back end") && !Contains(bytes_lost));
}

TEST_CASE("two MPIs each keep their callers", "[mpich][openmpi]") {
    const TempDir dir;
    const std::string called = plugin(tested_mpi());
    const std::string other = plugin(tested_mpi() == "mpich" ? "openmpi" : "mpich");

    const Measured job =
        measure_job(dir, {hazard("host"), other, "load", called, "work", other, "describe", called, "finish"}, 1);

    CHECK(job.out == "0/1 own 0");
    CHECK(function_row(job, "MPI_Barrier").number("calls") == 1);
    CHECK(function_row(job, "MPI_Barrier").at("bytes_sent") == "0");
}

TEST_CASE("polling many requests finds every receive", "[mpich][openmpi]") {
    const TempDir dir;
    const Measured job = measure_requests(dir, GENERATE("poll", "poll_threaded"));
    check_counts(job, {{"Isend", {{800, 8000, 0}}}, {"Irecv", {{800, 0, 8000}}}});
}

TEST_CASE("persistent requests with MPI_PROC_NULL lose nothing", "[mpich][openmpi]") {
    const TempDir dir;
    const Measured job = measure_requests(dir, "nobody");
    check_counts(job, {{"Start", {{4, 0, 0}}}});
    CHECK_THAT(job.text({"--view", "mpi"}), !Contains(bytes_lost));
}

TEST_CASE("under PAPI alone, earlier persistent requests are counted or else read as not measured",
          "[mpich][openmpi]") {
    const Finished seen = run(launcher(1) + Words{hazard("papi_first_" + tested_mpi())});
    CHECK(seen.out == "1000 1000\n");
    CHECK_THAT(seen.err, !Contains("iogauge"));
    const Finished unseen = run(launcher(1) + Words{hazard("mpi_first_" + tested_mpi())});
    CHECK(unseen.status == 0);
    CHECK(unseen.out == "-1 -1\n");
}

TEST_CASE("MPI 4's requests are counted", "[mpich]") {
    const TempDir dir;
    const Measured job = measure_requests(dir, "newer");
    check_counts(job, {{"Isendrecv", {{1, 1000, 1000}}},
                       {"Allreduce_init", {{1}}},
                       {"Start", {{4, 8030, 8060}, {4, 8030, 8000}}},
                       {"Startall", {{1, 400, 0}, {1, 0, 400}}}});
    CHECK(messages_in(job) == Messages{{0, 1, 2, 1400}, {1, 0, 1, 1000}});
    CHECK_THAT(job.text({"--view", "mpi"}), !Contains(bytes_lost));
}

TEST_CASE("the report admits to a persistent request that it does not know", "[openmpi]") {
    const TempDir dir;
    const Measured job = measure_requests(dir, "newer");
    CHECK_THAT(job.text({"--view", "mpi"}), Contains(bytes_lost));
}

} // namespace
} // namespace iogauge::test
