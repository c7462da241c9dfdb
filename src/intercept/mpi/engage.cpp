#include "intercept/mpi/engage.hpp"

namespace iogauge::intercept::mpi {

void engage() {}

} // namespace iogauge::intercept::mpi
