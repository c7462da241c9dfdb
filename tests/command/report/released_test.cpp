// Recordings that released versions wrote must keep opening, whole. Never regenerate the files in recordings/.
#include "support/recorded.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {

// One MPICH rank wrote 10 x 100 bytes at steps of 150, synced, and read the file back; put 20 x 10 bytes in a stream;
// sent itself 300 bytes; wrote 2,048 through MPI-IO; and returned 3.
TEST_CASE("a recording of format version 1 opens", "[released]") {
    const Recorded recorded(source("tests/data/recordings/v1"));
    const CsvRow direct = recorded.file("/data/direct");
    CHECK(direct.number("POSIX_WRITES") == 10);
    CHECK(direct.number("POSIX_BYTES_WRITTEN") == 1000);
    CHECK(direct.number("POSIX_BYTES_READ") == 1450);
    CHECK(direct.number("POSIX_SEQ_WRITES") == 9);
    CHECK(direct.number("POSIX_STRIDE1_STRIDE") == 50);
    CHECK(direct.number("POSIX_ACCESS1_COUNT") == 10);
    CHECK(direct.number("POSIX_FSYNCS") == 1);
    CHECK(direct.number("POSIX_MODE") == 0644);
    CHECK(recorded.file("/data/stream").number("STDIO_WRITES") == 20);
    CHECK(recorded.file("/data/stream").number("bytes_written") == 200);
    CHECK(recorded.file("/data/parallel").number("MPIIO_COLL_WRITES") == 1);
    CHECK(recorded.file("/data/parallel").number("MPIIO_ACCESS1_ACCESS") == 2048);
    CHECK(recorded.totals().number("bytes_written") == 1000 + 200 + 2048);
    CHECK(recorded.totals().at("ending") == "exit status 3");

    std::map<std::string, int64_t> sent;
    for (const CsvRow& row : recorded.rows({"--view", "mpi"}))
        sent[row.at("function")] = row.number("bytes_sent");
    CHECK(sent == std::map<std::string, int64_t>{{"MPI_Init", 0},
                                                 {"MPI_Sendrecv", 300},
                                                 {"MPI_File_open", 0},
                                                 {"MPI_File_write_all", 2048},
                                                 {"MPI_File_close", 0},
                                                 {"MPI_Finalize", 0}});
}

// A pack. At level log_detailed, one MPICH rank wrote 10 x 100 bytes in the state "save", sent itself 300 bytes with
// tag 7, and returned 3.
TEST_CASE("a recording of format version 2 opens", "[released]") {
    const std::string directory = source("tests/data/recordings/v2");
    const Recorded recorded(directory);
    CHECK(recorded.file("/srv/direct").number("POSIX_BYTES_WRITTEN") == 1000);
    CHECK(recorded.totals().at("ending") == "exit status 3");
    const CsvRow state = recorded.rows({"--view", "regions"}).at(0);
    CHECK(state.at("name") == "save");
    CHECK(state.number("bytes_written") == 1000);
    CHECK(std::ranges::count_if(recorded.rows({"--view", "sites"}), [](const CsvRow& site) {
              return site.at("file") == "/srv/app" && site.at("operation") == "write" && site.number("calls") == 10;
          }) == 1);

    const Finished exported = run(iogauge({"export", directory, "--to", "perfetto", "-o", "/dev/stdout"}));
    for (const char* text : {R"("offset":900,"bytes":100)", R"("name":"save")", R"("tag":7)", R"("ph":"f")"})
        CHECK_THAT(exported.out, Catch::Contains(text));
}

} // namespace iogauge::test
