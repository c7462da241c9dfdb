#include "report/regions.hpp"

namespace iogauge::report {

void write_regions_text(std::ostream&, const analysis::Job&, const FilesOptions&) {}
void write_regions_table(std::ostream& out, const analysis::Job&, const FilesOptions&, Format format) {
    TableWriter(out, format, {}).finish();
}

} // namespace iogauge::report
