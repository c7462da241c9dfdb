#pragma once

#include "library/runtime/options.hpp"

#include <string>

namespace iogauge::cli {

// What `run` and `attach` share.
struct RecordOptions : runtime::Options {
    RecordOptions() : Options(runtime::default_options) {}

    std::string directory;
    // IOGAUGE_OUTPUT named it, perhaps for a preloaded library around this run, so another may be taken in its place.
    bool is_directory_from_variable = false;
    std::string outer_directory; // of a recording that this run is itself part of
    bool quiet = false;
    bool unpacked = false;
    bool patches = true;
};

} // namespace iogauge::cli
