// Stands in for the page in a build without D3 or esbuild.
#include "command/output/html/page.hpp"

namespace iogauge::report {
namespace {

[[noreturn]] void refuse() {
    throw std::runtime_error("this build cannot write HTML; install esbuild and D3 (Debian's node-d3, or "
                             "-Dd3=FILE) and build again with -Dhtml=enabled");
}

} // namespace

analysis::LoadOptions for_page(analysis::LoadOptions) { // NOLINT(performance-unnecessary-value-param)
    refuse();
}

void write_page(std::ostream&, const analysis::Job&, const ViewOptions&) {
    refuse();
}

void write_page_of_tables(std::ostream&, const std::string&, const std::vector<Table>&,
                          const std::vector<std::string>&) {
    refuse();
}

} // namespace iogauge::report
