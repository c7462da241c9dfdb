#include "command/formats/otf2/otf2.hpp"

namespace iogauge::formats {

Losses write_otf2(const std::filesystem::path&, const analysis::Trace&) {
    throw std::runtime_error("this iogauge was built without libotf2; install version 3 of it and build again with "
                             "-Dotf2=enabled, or use --to perfetto");
}

} // namespace iogauge::formats
