#include "formats/clog2/clog2.hpp"

namespace iogauge::formats {

bool is_clog2(const FileStart&) {
    return false;
}
std::unique_ptr<analysis::Trace> read_clog2(const std::filesystem::path&) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
