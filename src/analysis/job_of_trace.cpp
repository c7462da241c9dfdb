#include "analysis/job_of_trace.hpp"

namespace iogauge::analysis {

Job job_of(const Trace&, const LoadOptions&) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::analysis
