// What a log must say that it lacks, so that incomplete data is not handed on as complete.
#pragma once

#include "command/analysis/job.hpp"
#include "command/formats/darshan/layout.hpp"

#include <set>

namespace iogauge::formats::darshan {

// Those to flag as partial. `written` have records.
std::set<Module> partial_modules(const analysis::Job& job, const analysis::Trace* trace,
                                 const std::set<Module>& written);

} // namespace iogauge::formats::darshan
