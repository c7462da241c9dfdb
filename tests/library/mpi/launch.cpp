#include "library/mpi/launch.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace iogauge::test {

std::string tested_mpi() {
    const char* name = std::getenv("TESTED_MPI");
    if (!name)
        throw std::runtime_error("set TESTED_MPI to mpich or openmpi");
    return name;
}

Words launcher(int ranks) {
    const Words count{"-n", std::to_string(ranks)};
    if (tested_mpi() == "mpich")
        return Words{"env", "UCX_TLS=self,sm", "mpiexec.mpich", "-launcher", "fork"} +
               Words{"-hosts", "127.0.0.1", "-iface", "lo"} + count;
    // As variables, so that a test can override them with --mca.
    return Words{"env",
                 "OMPI_MCA_mpi_yield_when_idle=1",
                 "OMPI_MCA_pml=ob1",
                 "OMPI_MCA_btl=self,vader",
                 "OMPI_MCA_oob_tcp_if_include=lo",
                 "mpirun.openmpi",
                 "--oversubscribe",
                 "--bind-to",
                 "none"} +
           (geteuid() == 0 ? Words{"--allow-run-as-root"} : Words{}) + count;
}

std::string workload(const std::string& name) {
    return built("tests/library/mpi/" + name + "_" + tested_mpi());
}

Measured measure_job(const TempDir& dir, const Words& program, int ranks, const Words& options) {
    Measured job = measure(dir, launcher(ranks) + program, options);
    INFO(job.out << job.err);
    REQUIRE(job.status == 0);
    return job;
}

int process_of(const Running& job, int rank) {
    const std::string announcement = "rank " + std::to_string(rank) + " is process ";
    REQUIRE(job.await_output(announcement));
    const std::string out = job.out();
    return std::stoi(out.substr(out.find(announcement) + announcement.size()));
}

void check_counts(const Recorded& recorded, const Expected& expected, int ranks) {
    std::map<std::string, std::map<int64_t, Counted>> found;
    for (const CsvRow& row : recorded.rows({"--view", "mpi", "--per-rank"})) {
        const int64_t rank = ranks == 1 ? 0 : row.number("rank");
        REQUIRE(rank < ranks);
        found[row.at("function").substr(std::size("MPI"))][rank] = {row.number("calls"), row.number("bytes_sent"),
                                                                    row.number("bytes_received")};
    }
    Expected complete = expected;
    for (const auto& entry : found)
        complete.insert({entry.first, {{any, 0, 0}}});
    for (const auto& entry : complete) {
        const std::string& function = entry.first;
        for (int rank = 0; rank < ranks; ++rank) {
            const Counted wanted = entry.second.at(entry.second.size() == 1 ? 0 : rank);
            const Counted got = found[function][rank];
            CAPTURE(function, rank);
            if (wanted.calls != any)
                CHECK(got.calls == wanted.calls);
            CHECK(got.sent == wanted.sent);
            CHECK(got.received == wanted.received);
        }
    }
}

CsvRow function_row(const Recorded& recorded, const std::string& function) {
    for (const CsvRow& row : recorded.rows({"--view", "mpi"}))
        if (row.at("function") == function)
            return row;
    throw std::runtime_error(function + " was not counted");
}

Messages messages_in(const Recorded& recorded) {
    const auto report = nlohmann::json::parse(recorded.text({"--view", "mpi", "--format", "json"}));
    Messages messages;
    for (const auto& pair : report.at("messages"))
        messages.push_back({pair.at("from"), pair.at("to"), pair.at("messages"), pair.at("bytes")});
    std::sort(messages.begin(), messages.end());
    return messages;
}

std::string mpi_report(const fs::path& recording) {
    const Finished report = run(iogauge({"report", recording, "--view", "mpi"}));
    return report.out + report.err;
}

} // namespace iogauge::test
