// The MPI view.
#pragma once

#include "command/analysis/job.hpp"
#include "command/output/table.hpp"

namespace iogauge::report {

// `top` limits each list of ranks or pairs; 0 shows all.
void write_mpi_text(std::ostream& out, const analysis::Job& job, bool per_rank, size_t top);
void write_mpi_table(std::ostream& out, const analysis::Job& job, bool per_rank, Format format);
// The view's members of the JSON document, each after a comma.
void write_mpi_members(std::ostream& out, const analysis::Job& job, bool per_rank);

// For the summary.
void write_mpi_overview(std::ostream& out, const analysis::Job& job);

} // namespace iogauge::report
