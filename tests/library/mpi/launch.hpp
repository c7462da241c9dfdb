// Jobs under the MPI that TESTED_MPI names, over loopback and shared memory.
#pragma once

#include "support/recorded.hpp"

#include <array>

namespace iogauge::test {

std::string tested_mpi();

Words launcher(int ranks = 2);
// A workload, as built for that MPI.
std::string workload(const std::string& name);

// Runs the job under `iogauge run`, and requires that it succeeds.
Measured measure_job(const TempDir& dir, const Words& program, int ranks = 2, const Words& options = {});

// Waits until that rank of workloads/job.c has announced it.
int process_of(const Running& job, int rank);

inline constexpr int64_t any = -1;

struct Counted {
    int64_t calls = 0; // or `any`
    int64_t sent = 0;
    int64_t received = 0;
};

// By function, without "MPI_", and then by rank. A single entry stands for every rank.
using Expected = std::map<std::string, std::vector<Counted>>;

// Also checks that no other function has moved any bytes.
void check_counts(const Recorded& recorded, const Expected& expected, int ranks = 2);

// Summed over ranks. Throws if there is none.
CsvRow function_row(const Recorded& recorded, const std::string& function);

// From, to, messages and bytes.
using Messages = std::vector<std::array<int64_t, 4>>;
Messages messages_in(const Recorded& recorded);

// All that `iogauge report` prints.
std::string mpi_report(const fs::path& recording);

} // namespace iogauge::test
