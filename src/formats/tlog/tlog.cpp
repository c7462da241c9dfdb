#include "formats/tlog/tlog.hpp"

namespace iogauge::formats {

bool is_tlog(const FileStart&) {
    return false;
}
std::unique_ptr<analysis::Trace> read_tlog(const std::filesystem::path&) {
    throw std::logic_error("not built yet");
}
Losses write_tlog(std::ostream&, const analysis::Trace&, TlogLayout) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
