#include "analysis/trace/waits.hpp"

namespace iogauge::analysis {

std::vector<Wait> find_waits(const Trace&) {
    return {};
}

} // namespace iogauge::analysis
