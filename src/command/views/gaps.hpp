// Why a job's counts may be too low. Each `gap_in_` function returns a reason for `at_least`, or null if there is none.
#pragma once

#include "command/views/view.hpp"

namespace iogauge::report {

const char* gap_in_processes(const analysis::Job& job);
const char* gap_in_io(const analysis::Job& job);
const char* gap_in_files(const analysis::Job& job, const ViewOptions& options);
const char* gap_in_time(const analysis::Cost& cost);
const char* gap_in_transfers(const analysis::Cost& cost);
const char* gap_from_io_uring(bool was_used);
const char* gap_in_mappings(const analysis::Job& job);
const char* gap_in_faults(const analysis::Job& job);

// These tell whether the input would have recorded I/O or MPI calls if the program had made any.
bool could_hold_io(const analysis::Job& job);
bool could_hold_mpi(const analysis::Job& job);

} // namespace iogauge::report
