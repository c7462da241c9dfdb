// Decides which modules of a log to flag as partial, so that incomplete data is not passed on as complete.
#pragma once

#include "command/analysis/job.hpp"
#include "command/formats/darshan/layout.hpp"

#include <set>

namespace iogauge::formats::darshan {

// `written` holds the modules that have records.
std::set<Module> partial_modules(const analysis::Job& job, const analysis::Trace* trace,
                                 const std::set<Module>& written);

} // namespace iogauge::formats::darshan
