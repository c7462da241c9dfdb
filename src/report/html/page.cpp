#include "report/html/page.hpp"

namespace iogauge::report {

analysis::LoadOptions for_page(analysis::LoadOptions options) {
    return options;
}
void write_page(std::ostream&, const analysis::Job&, const FilesOptions&) {}

} // namespace iogauge::report
