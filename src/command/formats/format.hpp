// What the readers and writers of other tools' files share. A reader throws recording::BadRecording.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::formats {

// Sentences that tell the user what the output format could not hold.
using Losses = std::vector<std::string>;

// For telling formats apart.
struct FileStart {
    std::string_view bytes; // up to a kilobyte
};

} // namespace iogauge::formats
