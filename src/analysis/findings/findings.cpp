#include "analysis/findings/findings.hpp"

namespace iogauge::analysis {

LoadOptions for_findings(LoadOptions options) {
    return options;
}
Verdict judge(const Job&) {
    return {};
}

} // namespace iogauge::analysis
