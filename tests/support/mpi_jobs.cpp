#include "support/mpi_jobs.hpp"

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

int process_of(const Running& job, int rank) {
    const std::string announcement = "rank " + std::to_string(rank) + " is process ";
    REQUIRE(job.await_output(announcement));
    const std::string out = job.out();
    return std::stoi(out.substr(out.find(announcement) + announcement.size()));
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
