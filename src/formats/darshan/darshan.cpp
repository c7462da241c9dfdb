#include "formats/darshan/darshan.hpp"

namespace iogauge::formats {

bool is_darshan(const FileStart&) {
    return false;
}
analysis::Job read_darshan(const std::filesystem::path&, const analysis::LoadOptions&) {
    throw std::logic_error("not built yet");
}
std::unique_ptr<analysis::Trace> read_darshan_trace(const std::filesystem::path&) {
    throw std::logic_error("not built yet");
}
analysis::LoadOptions for_darshan() {
    return {};
}
Losses write_darshan(std::ostream&, const analysis::Job&, const analysis::Trace*) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
