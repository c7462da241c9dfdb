#include "formats/otf2/otf2.hpp"

namespace iogauge::formats {

Losses write_otf2(const std::filesystem::path&, const analysis::Trace&) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
