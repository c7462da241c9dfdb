// Reading a rank's events through PAPI, from another process.
#include "support/mpi_jobs.hpp"

#include <catch2/catch.hpp>
#include <papi.h>

namespace iogauge::test {

TEST_CASE("another process samples a rank's MPI events", "[mpich][openmpi]") {
    const TempDir dir;
    Running job(iogauge({"run", "-q", "-o", "recording", "--"}) + launcher() + Words{workload("job"), "sampled"},
                {dir.path()});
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

} // namespace iogauge::test
