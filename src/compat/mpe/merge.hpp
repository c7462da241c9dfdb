#pragma once

#include "local_log.hpp"
#include "real_mpi.hpp"

#include <vector>

namespace iogauge::mpe {

// What a rank brings to the merging.
struct Contribution {
    LocalLog& records;
    const std::string& definitions; // a batch
    const std::vector<clog2::TableEntry>& table;
    clog2::Preamble preamble;
};

// Collective. Rank 0 writes the file, and holds one batch of each rank at a time. Says whether all of it was written.
bool merge_logs(MPI_Comm world, const std::string& path, const Contribution& own);

// Collective. Rank 0 writes a line for each rank.
void write_host_names(MPI_Comm world, const std::string& path);

} // namespace iogauge::mpe
