#pragma once

#include "real_mpi.hpp"

#include <cstddef>

namespace iogauge::mpe {

// In seconds. The processes of one host share this clock.
double now();

// Returns how many seconds rank 0's clock is ahead of this process's. All ranks must call it.
double lead_of_rank_0(MPI_Comm world, size_t rounds);

} // namespace iogauge::mpe
