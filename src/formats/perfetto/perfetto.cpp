#include "formats/perfetto/perfetto.hpp"

namespace iogauge::formats {

Losses write_perfetto(std::ostream&, const analysis::Trace&) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
