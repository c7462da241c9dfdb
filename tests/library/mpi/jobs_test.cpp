// Whole jobs: how they are started, how they end, and what else is in their processes.
#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>
#include <csignal>
#include <iterator>
#include <papi.h>
#include <regex>
#include <set>
#include <sstream>

namespace iogauge::test {
namespace {

using Catch::Contains;

Expected one_exchange() {
    return {{"Init_thread", {{1}}}, {"Sendrecv", {{1, 20, 20}}}};
}

Words recording_job(const TempDir& dir, const std::string& scenario) {
    return iogauge({"run", "-q", "-o", dir / "recording", "--"}) + launcher() + Words{workload("job"), scenario};
}

bool eventually_reports(const TempDir& dir, const std::string& text) {
    return eventually([&] { return mpi_report(dir / "recording").find(text) != std::string::npos; });
}

// One module's counters for one file, as darshan-text gives them.
std::map<std::string, double> darshan_counters(const Recorded& recorded, const std::string& module,
                                               const std::string& path) {
    std::map<std::string, double> counters;
    std::istringstream lines(recorded.text({"--view", "files", "--format", "darshan-text"}));
    for (std::string line; std::getline(lines, line);) {
        std::array<std::string, 6> cells; // module, rank, id, counter, value, file
        std::istringstream row(line);
        for (std::string& cell : cells)
            std::getline(row, cell, '\t');
        if (cells[0] == module && cells[5] == path)
            counters[cells[3]] = std::stod(cells[4]);
    }
    return counters;
}

std::map<std::string, int64_t> calls_in(const Recorded& recorded) {
    std::map<std::string, int64_t> calls;
    for (const CsvRow& row : recorded.rows({"--view", "mpi"}))
        calls[row.at("function")] = row.number("calls");
    return calls;
}

std::map<std::string, int64_t> unknown_mpi_calls() {
    return {{"MPI_Init", 1}, {"MPI_Send", 2}, {"MPI_File_open", 1}, {"MPI_Finalize", 1}};
}

Measured measure_with_tool(const TempDir& dir, const Words& launch, const std::string& program, bool tool_first) {
    const std::string tool = built("tests/library/mpi/libtool.so");
    const std::string own = built("src/libiogauge.so");
    return measure(dir,
                   launch + Words{"env", "LD_PRELOAD=" + (tool_first ? tool + ":" + own : own + ":" + tool), program});
}

TEST_CASE("the launcher may start the command", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    const Finished job = run(launcher() + iogauge({"run", "-o", dir / "recording", "--", workload("job"), "exchange"}));
    INFO(job.err);
    REQUIRE(job.status == 0);
    check_counts(Recorded(dir / "recording"), one_exchange());
    CHECK_THAT(mpi_report(dir / "recording"), !Contains("MPI_Finalize;") && !Contains("back end"));
}

TEST_CASE("MPI-IO gets Darshan's counters, and the library's own I/O is left out", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    const Measured job = measure_job(dir, {workload("job"), "files"});

    check_counts(job, {{"File_open", {{3}, {2}}},
                       {"Barrier", {{1}}},
                       {"Allreduce", {{0}}},
                       {"File_write", {{1, 12, 0}, {}}},
                       {"File_write_at", {{1, 100, 0}}},
                       {"File_write_at_all", {{1, 200, 0}}},
                       {"File_write_at_all_begin", {{1, 200, 0}}},
                       {"File_iwrite_at", {{1, 500, 0}}},
                       {"File_read_at", {{2, 0, 40}}}, // the end of the file cuts it short
                       {"File_read_at_all", {{1, 0, 40}}},
                       {"File_read_at_all_begin", {{1, 0, 80}}},
                       {"File_iread_at", {{1, 0, 120}}}});

    const std::map<std::string, double> expected{{"INDEP_OPENS", 0},
                                                 {"COLL_OPENS", 2},
                                                 {"INDEP_READS", 2},
                                                 {"INDEP_WRITES", 2},
                                                 {"COLL_READS", 2},
                                                 {"COLL_WRITES", 2},
                                                 {"SPLIT_READS", 2},
                                                 {"SPLIT_WRITES", 2},
                                                 {"NB_READS", 2},
                                                 {"NB_WRITES", 2},
                                                 {"SYNCS", 4},
                                                 {"HINTS", 2},
                                                 {"VIEWS", 2},
                                                 {"MODE", 1 | 8},
                                                 {"BYTES_READ", 2 * (200 + 40 + 80 + 120)},
                                                 {"BYTES_WRITTEN", 2000},
                                                 {"RW_SWITCHES", 2},
                                                 {"SIZE_READ_AGG_0_100", 4},
                                                 {"SIZE_READ_AGG_100_1K", 4},
                                                 {"SIZE_WRITE_AGG_0_100", 2},
                                                 {"SIZE_WRITE_AGG_100_1K", 6},
                                                 {"ACCESS1_ACCESS", 200},
                                                 {"ACCESS1_COUNT", 6}};
    const auto shared = darshan_counters(job, "MPI-IO", dir / "shared");
    for (const auto& counter : expected) {
        CAPTURE(counter.first);
        CHECK(shared.at("MPIIO_" + counter.first) == counter.second);
    }
    CHECK(shared.at("MPIIO_F_META_TIME") > 0);
    CHECK(shared.at("MPIIO_F_OPEN_START_TIMESTAMP") <= shared.at("MPIIO_F_WRITE_START_TIMESTAMP"));
    CHECK(shared.at("MPIIO_F_WRITE_END_TIMESTAMP") <= shared.at("MPIIO_F_READ_START_TIMESTAMP"));
    CHECK(shared.at("MPIIO_F_READ_END_TIMESTAMP") <= shared.at("MPIIO_F_CLOSE_END_TIMESTAMP"));
    CHECK(darshan_counters(job, "POSIX", dir / "shared").at("POSIX_BYTES_WRITTEN") == 2000);

    const auto own = darshan_counters(job, "MPI-IO", dir / "private");
    CHECK(own.at("MPIIO_INDEP_OPENS") == 1);
    CHECK(own.at("MPIIO_BYTES_WRITTEN") == 12);
    CHECK(darshan_counters(job, "MPI-IO", dir / "missing").empty());

    CHECK(job.totals().number("bytes_written") == 2012);
    for (const CsvRow& file : job.rows({"--view", "files"})) {
        CHECK_THAT(file.at("path"), !Contains("socket") && !Contains("/dev/shm"));
        if (file.at("path") == "(pipes)") // a library's destructor may flush stdout
            CHECK(file.number("bytes_read") == 0);
    }
}

TEST_CASE("an aborted job keeps its counts, and each rank's call is named", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    Running job(recording_job(dir, "abort"), {dir.path()});
    REQUIRE(eventually_reports(dir, "rank 0: now in MPI_Recv"));
    write_file(dir / "go", "");

    CHECK(job.finish().status != 0);
    check_counts(Recorded(dir / "recording"), one_exchange());
    CHECK_THAT(mpi_report(dir / "recording"),
               Contains("rank 0: ended in MPI_Recv") && Contains("rank 1: ended in MPI_Abort"));
}

TEST_CASE("a hung job that is killed keeps its counts, and each rank's call is named", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    Running job(recording_job(dir, "hang"), {dir.path()});
    const int victim = process_of(job, 0);
    REQUIRE(eventually_reports(dir, "rank 0: now in MPI_Recv"));
    REQUIRE(eventually_reports(dir, "rank 1: now in MPI_Barrier"));
    kill(victim, SIGKILL); // the launcher then ends the other

    CHECK(job.finish().status != 0);
    check_counts(Recorded(dir / "recording"), one_exchange());
    CHECK(eventually_reports(dir, "rank 0: ended in MPI_Recv"));
    CHECK(eventually_reports(dir, "rank 1: ended in MPI_Barrier"));
}

TEST_CASE("a rank that exits without MPI_Finalize keeps its counts", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    run(iogauge({"run", "-o", dir / "recording", "--"}) + launcher(1) + Words{workload("job"), "exit"});
    check_counts(Recorded(dir / "recording"), {{"Init_thread", {{1}}}, {"Bcast", {{1, 20, 0}}}}, 1);
    CHECK_THAT(mpi_report(dir / "recording"), Contains("rank 0: did not reach MPI_Finalize"));
}

TEST_CASE("MPI events share a set with I/O events, in either link order, whenever they are added",
          "[jobs][mpich][openmpi]") {
    const std::string order = GENERATE("papi_first", "mpi_first");
    const std::string moment = GENERATE("start", "initialised", "opened");
    CAPTURE(order, moment);
    const int file_calls = moment == "opened" ? 2 : 3;
    std::map<std::string, std::array<int64_t, 2>> exact{{"MPI_SEND_CALLS", {3, 0}},
                                                        {"MPI_SEND_BYTES_SENT", {120, 0}},
                                                        {"MPI_RECV_BYTES_RECEIVED", {0, 120}},
                                                        {"MPI_PT2PT_CALLS", {3, 3}},
                                                        {"MPI_COLL_CALLS", {1, 1}},
                                                        {"MPI_COLL_BYTES_SENT", {20, 0}},
                                                        {"MPI_COLL_BYTES_RECEIVED", {0, 20}},
                                                        {"MPI_IO_CALLS", {file_calls, file_calls}},
                                                        {"MPI_IO_BYTES_SENT", {100, 100}},
                                                        {"WRITE_BYTES", {107, 107}}};
    if (moment == "opened") // at the other moments, no event asks for files to be told apart
        exact["MPIIO_BYTES_WRITTEN"] = {100, 100};
    Words command = launcher() + Words{workload(order), moment};
    for (const auto& event : exact)
        command.push_back("iogauge:::" + event.first);
    for (const std::string time : {"SEND_", "PT2PT_", "COLL_", "IO_", ""})
        command.push_back("iogauge:::MPI_" + time + "NSEC");
    const TempDir dir;

    const Finished job = run(command, {dir.path()});

    INFO(job.err);
    REQUIRE(job.status == 0);
    for (const int rank : {0, 1}) {
        std::istringstream values(read_file(dir / std::to_string(rank)));
        const auto next = [&] { return *std::istream_iterator<int64_t>(values); };
        for (const auto& event : exact) {
            CAPTURE(rank, event.first);
            CHECK(next() == event.second.at(rank));
        }
        const std::array times{next(), next(), next(), next(), next()};
        const auto [send, pt2pt, coll, io, all] = times;
        CHECK(send == (rank == 0 ? pt2pt : 0));
        CHECK(std::min({pt2pt, coll, io}) > 0);
        CHECK(all >= pt2pt + coll + io);
    }
}

TEST_CASE("with rebinding off, a program that links MPI first runs uncounted", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    const Finished job =
        run(launcher() + Words{"env", "IOGAUGE_REBIND=0", workload("mpi_first"), "start", "iogauge:::MPI_SEND_CALLS"},
            {dir.path()});
    REQUIRE(job.status == 0);
    CHECK(read_file(dir / "0") == "0\n");
}

TEST_CASE("another process samples a rank's MPI events", "[jobs][mpich][openmpi]") {
    const TempDir dir;
    Running job(recording_job(dir, "sampled"), {dir.path()});
    const std::string qualifier = ":pid=" + std::to_string(process_of(job, 1));
    int set = PAPI_NULL;
    REQUIRE(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    REQUIRE(PAPI_create_eventset(&set) == PAPI_OK);
    for (const std::string event : {"iogauge:::MPI_SENDRECV_CALLS", "iogauge:::MPI_PT2PT_BYTES_RECEIVED"})
        REQUIRE(PAPI_add_named_event(set, (event + qualifier).c_str()) == PAPI_OK);
    REQUIRE(PAPI_start(set) == PAPI_OK);

    write_file(dir / "go", "");
    REQUIRE(job.await_output("rank 1 has exchanged."));

    std::array<long long, 2> values{};
    CHECK(PAPI_stop(set, values.data()) == PAPI_OK);
    CHECK(values == std::array<long long, 2>{2, 40});
    PAPI_shutdown();
    write_file(dir / "end", "");
    CHECK(job.finish().status == 0);
}

TEST_CASE("another tool's wrappers run too, before or after ours", "[jobs][mpich][openmpi]") {
    const bool tool_first = GENERATE(true, false);
    CAPTURE(tool_first);
    const TempDir dir;
    const Measured job = measure_with_tool(dir, launcher(), workload("c"), tool_first);
    REQUIRE(job.status == 0);
    CHECK_THAT(job.out, Contains("tool saw MPI_Init") && Contains("tool saw MPI_Finalize"));
    CHECK(function_row(job, "MPI_Init").number("calls") == 2);
    CHECK(function_row(job, "MPI_Finalize").number("calls") == 2);
    CHECK(function_row(job, "MPI_Send").number("bytes_sent") == 40);
}

TEST_CASE("the back end is found in a moved prefix, and is missed if it is not there", "[jobs][mpich][openmpi]") {
    const bool installed = GENERATE(true, false);
    const TempDir dir;
    fs::create_directories(dir / "lib/iogauge");
    fs::copy(built("src/libiogauge.so"), dir / "lib");
    if (installed)
        fs::copy(built("src/library/intercept/mpi/" + tested_mpi() + ".so"), dir / "lib/iogauge");

    const Measured job = measure_job(dir, {"env", "LD_PRELOAD=" + dir / "lib/libiogauge.so", workload("c")});

    CHECK(function_row(job, "MPI_Send").number("calls") == 1);
    CHECK(function_row(job, "MPI_Send").at("bytes_sent") == (installed ? "40" : ""));
}

TEST_CASE("every function that communicates, or has a communicator or a file, is replaced", "[jobs][mpich][openmpi]") {
    const auto exports = [](const std::string& library) {
        std::istringstream words(run({"nm", "-D", "--defined-only", "--just-symbols", library}).out);
        return std::set<std::string>(std::istream_iterator<std::string>(words), {});
    };
    const std::regex left_alone(
        // Local bookkeeping, and conversions that the bindings call.
        "PMPI_((Type|Group|Info|Op|Status|T|Errhandler|Error|Add_error|Attr|Keyval|Aint)_.*|(Unp|P)ack.*|.*_(c2f|f2c)|"
        "Get_(address|count|elements|version|library_version|processor_name).*|Win_.*(attr|keyval|name)|"
        "Win_(get|set|call)_errhandler|Address|(Alloc|Free)_mem|Dims_create|Is_thread_main|Query_thread|Pcontrol|"
        "Initialized|Finalized|Reduce_local.*|Register_datarep.*|Test_cancelled|Wtick|Wtime|"
        // New in MPI 4.
        "Session_.*|.*_from_groups?|Comm_idup_with_info)");
    std::smatch library;
    const std::string needed = run({"ldd", workload("c")}).out;
    REQUIRE(std::regex_search(needed, library, std::regex(R"(/\S*/libmpi(ch)?\.so\S*)")));
    const std::set<std::string> replaced = exports(built("src/libiogauge.so"));

    int checked = 0;
    for (const std::string& name : exports(library.str())) {
        if (!name.starts_with("PMPI_") || std::regex_match(name, left_alone))
            continue;
        CAPTURE(name);
        CHECK((replaced.contains(name) && replaced.contains(name.substr(1))));
        ++checked;
    }
    CHECK(checked > 240);
}

TEST_CASE("an unknown MPI runs unharmed, with calls and times but no bytes", "[no_back_end]") {
    const TempDir dir;
    const Finished program =
        run(iogauge({"run", "-o", dir / "recording", "--", built("tests/library/mpi/uses_unknown_mpi")}), {dir.path()});
    const Recorded recorded(dir / "recording");

    CHECK(program.status == 0);
    CHECK(program.out == "0 4321 321\n");
    CHECK(calls_in(recorded) == unknown_mpi_calls());
    CHECK(function_row(recorded, "MPI_Send").at("bytes_sent").empty());
    CHECK(std::stod(function_row(recorded, "MPI_Init").at("seconds")) > 0);
    CHECK_THAT(mpi_report(dir / "recording"), Contains("no back end"));
    CHECK(recorded.file(dir / "data").number("bytes_written") == 5);
    CHECK(read_file(dir / "housekeeping").size() == 10);
    CHECK_THAT(recorded.text({"--view", "files", "--format", "csv"}), !Contains("housekeeping"));
}

TEST_CASE("a call that passes both names, in two libraries, counts once", "[no_back_end]") {
    const TempDir dir;
    const Measured program =
        measure_with_tool(dir, {}, built("tests/library/mpi/uses_unknown_mpi"), GENERATE(true, false));
    CHECK(program.out == "tool saw MPI_Init\ntool saw PMPI_Init\n0 4321 321\ntool saw MPI_Finalize\n");
    CHECK(calls_in(program) == unknown_mpi_calls());
}

TEST_CASE("a program that probes for MPI goes on without one", "[no_back_end]") {
    const TempDir dir;
    const Measured program = measure(dir, {built("tests/library/mpi/probes")});
    CHECK(program.status == 0);
    CHECK(program.out == "running 0, size 1\n");
    CHECK_THAT(program.text(), !Contains("MPI"));
}

TEST_CASE("with another tool and no MPI, a call ends in an error and not in a loop", "[no_back_end]") {
    const TempDir dir;
    const Measured program = measure_with_tool(dir, {}, built("tests/library/mpi/probes"), GENERATE(true, false));
    CHECK(program.status == 0);
    CHECK(program.out == "tool saw MPI_Init\nrunning 0, size 1\n");
}

} // namespace
} // namespace iogauge::test
