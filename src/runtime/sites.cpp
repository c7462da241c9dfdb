#include "runtime/sites.hpp"

namespace iogauge::runtime {

uint32_t charge_site(Thread&, const SiteCharge&) {
    return 0;
}

} // namespace iogauge::runtime
