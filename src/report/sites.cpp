#include "report/sites.hpp"

namespace iogauge::report {

void write_sites_text(std::ostream&, const analysis::Job&, const FilesOptions&) {}
void write_sites_table(std::ostream& out, const analysis::Job&, const FilesOptions&, Format format) {
    TableWriter(out, format, {}).finish();
}
void write_folded_stacks(std::ostream&, const analysis::Job&, const FilesOptions&) {}

} // namespace iogauge::report
