#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

// The MPI view's table of functions, with the calls that MPI_Pcontrol keeps out of that view.
Table mpi_functions_of_whole_run(const analysis::Job& job);

} // namespace iogauge::report
