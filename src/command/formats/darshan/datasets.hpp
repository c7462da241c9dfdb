// Darshan's modules for HDF5 and PnetCDF.
#pragma once

#include "command/analysis/datasets.hpp"
#include "command/formats/darshan/log.hpp"

namespace iogauge::formats::darshan {

void read_datasets(Log& log, analysis::DatasetMerger& merger);

} // namespace iogauge::formats::darshan
