// Jobs under the MPI that TESTED_MPI names, over loopback and shared memory.
#pragma once

#include "support/recorded.hpp"

#include <array>

namespace iogauge::test {

std::string tested_mpi();

Words launcher(int ranks = 2);
// A workload, as built for that MPI.
std::string workload(const std::string& name);

// Waits until that rank of the workload job.c has announced it.
int process_of(const Running& job, int rank);

// Summed over ranks. Throws if there is none.
CsvRow function_row(const Recorded& recorded, const std::string& function);

// From, to, messages and bytes.
using Messages = std::vector<std::array<int64_t, 4>>;
Messages messages_in(const Recorded& recorded);

// All that `iogauge report` prints.
std::string mpi_report(const fs::path& recording);

} // namespace iogauge::test
