// Finds the images in the files of a recording, which a running job may be changing meanwhile.
#pragma once

#include "command/load/processes.hpp"

namespace iogauge::analysis {

// Returns the latest copy of each image. The files that cannot be read are named in `inventory`.
std::vector<Image> list_images(std::span<const std::filesystem::path> inputs, Inventory& inventory);

} // namespace iogauge::analysis
