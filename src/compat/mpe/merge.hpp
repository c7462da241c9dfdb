#pragma once

#include "local_log.hpp"
#include "real_mpi.hpp"

#include <vector>

namespace iogauge::mpe {

// The data that one rank contributes to the merged log.
struct Contribution {
    LocalLog& records;
    const std::string& definitions; // a batch
    const std::vector<clog2::TableEntry>& table;
    clog2::Preamble preamble;
};

// All ranks must call this function. Rank 0 writes the file, holding one batch of each rank at a time, and the result
// tells whether every record was written.
bool merge_logs(MPI_Comm world, const std::string& path, const Contribution& own);

// Collective. Rank 0 writes a line for each rank.
void write_host_names(MPI_Comm world, const std::string& path);

} // namespace iogauge::mpe
