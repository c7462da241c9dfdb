// What a log must say that it lacks, so that incomplete data is not handed on as complete.
#pragma once

#include "analysis/job.hpp"
#include "formats/darshan/layout.hpp"

#include <set>

namespace iogauge::formats::darshan {

class Log;

// Those to flag as partial. `source` is the log that the job was read from, if any. `written` have records.
std::set<Module> partial_modules(const analysis::Job& job, const analysis::Trace* trace, const Log* source,
                                 const std::set<Module>& written);

// The log's POSIX and STDIO heat maps, summed, in columns no finer than its bins. Empty if it has none.
analysis::HeatMap heat_as_binned(const Log& log);

} // namespace iogauge::formats::darshan
