// What to change about a pattern, in the terms of the language or library that made the calls.
#pragma once

#include "command/analysis/findings/origin.hpp"

namespace iogauge::analysis {

// If the ranks of an MPI job `share` the file, the advice includes MPI-IO.
std::string advice_for(Pattern pattern, const Symptom& symptom, const Origin& origin, bool is_mpi, bool share);

} // namespace iogauge::analysis
