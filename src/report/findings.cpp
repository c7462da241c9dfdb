#include "report/findings.hpp"

namespace iogauge::report {

void write_findings_text(std::ostream&, const analysis::Job&, const FilesOptions&) {}
void write_findings_table(std::ostream& out, const analysis::Job&, const FilesOptions&, Format format) {
    TableWriter(out, format, {}).finish();
}
void write_findings_overview(std::ostream&, const analysis::Job&) {}

} // namespace iogauge::report
