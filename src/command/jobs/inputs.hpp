// Finds the recordings, logs and databases that `iogauge jobs add` is given.
#pragma once

#include <filesystem>
#include <sys/types.h>
#include <vector>

namespace iogauge::jobs {

struct Input {
    std::string path; // absolute
    bool is_directory = false;
    uid_t owner = 0;         // of its files
    int64_t fingerprint = 0; // It changes when the input does.
};

struct Inputs {
    std::vector<Input> jobs;
    std::vector<std::filesystem::path> databases;
    std::vector<std::string> errors;
};

// Searches directories to any depth, and follows no link in them.
Inputs find_inputs(const std::vector<std::string>& named);

} // namespace iogauge::jobs
