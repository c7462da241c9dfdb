#include "analysis/sites/sites.hpp"

namespace iogauge::analysis {

SiteMerger::SiteMerger(bool) {}
void SiteMerger::add(int, const recording::ProcessFile&, const Timebase&) {}
std::vector<SiteRow> SiteMerger::finish() {
    return {};
}
std::vector<std::pair<uint32_t, SourceLine>> SiteLines::of(const recording::ProcessFile&) {
    return {};
}

} // namespace iogauge::analysis
