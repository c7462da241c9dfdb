#pragma once

#include <string>

namespace iogauge::mpe {

// MPE's environment variables.
struct Settings {
    // Collective: rank 0's values hold for all.
    static Settings agreed();

    size_t block_size = 65536;
    size_t buffered_blocks = 128;
    bool deletes_spill_file = true;
    bool logs_spilling = true;
    bool synchronises = true;
    size_t clock_rounds = 3;
    bool lists_hosts = false;
    bool shares_spill_directory = true;
    char spill_directory[4096] = "/tmp";
};

} // namespace iogauge::mpe
