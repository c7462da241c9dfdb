#include "formats/darshan/darshan.hpp"

namespace iogauge::formats {

analysis::LoadOptions for_darshan() {
    return {};
}
Losses write_darshan(std::ostream&, const analysis::Job&, const analysis::Trace*) {
    throw std::logic_error("not built yet");
}

} // namespace iogauge::formats
