// Which files of a recording belong to which process, and what became of it.
#pragma once

#include "analysis/job.hpp"

namespace iogauge::analysis {

// One program's run in a process: exec starts the next.
struct Image {
    std::filesystem::path file;
    recording::Header header;
};

struct Inventory {
    std::vector<Image> launchers;
    std::vector<std::vector<Image>> processes; // in the order of their starts
    std::vector<std::string> errors;
    std::vector<std::string> unbegun;
};

Inventory take_inventory(const std::filesystem::path& input);

// As far as the header and this machine can tell.
Fate fate_of(const recording::Header& header);

} // namespace iogauge::analysis
