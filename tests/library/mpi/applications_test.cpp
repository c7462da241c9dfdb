// Debian's builds of real programs give the same results whether or not they are measured.
#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>
#include <regex>
#include <sstream>

namespace iogauge::test {
namespace {

Finished run_bare(const TempDir& dir, const Words& program) {
    Finished job = run(launcher() + program, {dir.path()});
    INFO(job.out << job.err);
    REQUIRE(job.status == 0);
    return job;
}

Words lines_matching(const std::string& text, const std::string& pattern) {
    const std::regex wanted(pattern);
    Words found;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);)
        if (std::regex_search(line, wanted))
            found.push_back(line);
    return found;
}

TEST_CASE("LAMMPS computes the same, and its messages equal Open MPI's own count", "[applications][full][openmpi]") {
    const Words melt{"lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"};
    const std::string thermodynamics = R"(^ +\d+ +[-\d. ]+$)";
    const TempDir dir;
    const Words monitoring{"--mca",
                           "pml",
                           "ob1,monitoring",
                           "--mca",
                           "pml_monitoring_enable",
                           "2",
                           "--mca",
                           "pml_monitoring_enable_output",
                           "3",
                           "--mca",
                           "pml_monitoring_filename",
                           dir / "traffic"};

    const Finished bare = run_bare(dir, monitoring + melt);
    const Measured job = measure_job(dir, melt);

    CHECK(lines_matching(bare.out, thermodynamics).size() == 6);
    CHECK(lines_matching(job.out, thermodynamics) == lines_matching(bare.out, thermodynamics));
    Messages expected;
    for (const std::string& line :
         lines_matching(read_file(dir / "traffic.0.prof") + read_file(dir / "traffic.1.prof"), "^E\t")) {
        std::string word;
        auto& [from, to, messages, bytes] = expected.emplace_back();
        std::istringstream(line) >> word >> from >> to >> bytes >> word >> messages;
    }
    CHECK(expected.size() == 2);
    CHECK(messages_in(job) == expected);
}

TEST_CASE("HPCC passes its own checks", "[applications][full][openmpi]") {
    const auto results = [](bool measured) {
        const TempDir dir;
        const std::string two_by_two = read_file("/usr/share/doc/hpcc/examples/_hpccinf.txt");
        write_file(dir / "hpccinf.txt", std::regex_replace(two_by_two, std::regex("2( +Ps)"), "1$1"));
        if (measured)
            CHECK(function_row(measure_job(dir, {"hpcc"}), "MPI_Alltoall").number("bytes_sent") > 0);
        else
            run_bare(dir, {"hpcc"});
        return lines_matching(read_file(dir / "hpccoutf.txt"),
                              "^(Success|HPL_[RAXBx]norm[I1]|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess_Errors)=");
    };
    const Words bare = results(false);
    CHECK_THAT(bare, Catch::VectorContains(std::string("Success=1")));
    CHECK(results(true) == bare);
}

TEST_CASE("NetPIPE's messages arrive intact, and all that is sent is received",
          "[applications][full][mpich][openmpi]") {
    const Words integrity{tested_mpi() == "mpich" ? "NPmpich2" : "NPopenmpi", "-i", "-n", "5", "-u", "65536"};
    const TempDir dir;

    const Finished bare = run_bare(dir, integrity);
    const Measured job = measure_job(dir, integrity);

    const Words passed = lines_matching(bare.err, "Integrity check passed");
    CHECK(passed.size() > 20);
    CHECK(lines_matching(job.err, "Integrity check passed") == passed);
    CHECK(function_row(job, "MPI_Send").number("bytes_sent") == function_row(job, "MPI_Recv").number("bytes_received"));
}

TEST_CASE("parallel HDF5 writes the same file", "[applications][full][openmpi]") {
    const TempDir bare;
    const TempDir dir;

    run_bare(bare, {workload("hdf5")});
    const Measured job = measure_job(dir, {workload("hdf5")});

    CHECK(read_file(dir / "table.h5") == read_file(bare / "table.h5"));
    CHECK(function_row(job, "MPI_File_read_at_all").number("bytes_received") == 8000);
    CHECK(job.file(dir / "table.h5").number("bytes_written") >= 8000);
}

} // namespace
} // namespace iogauge::test
