// Removing ended processes' files from a directory in which others may still run and count the whole job.
#pragma once

#include <filesystem>
#include <vector>

namespace iogauge::cli {

// Holds the totals of the removed files, if some process has asked for them. See core/recording/job_totals.hpp.
std::filesystem::path removed_totals_in(const std::filesystem::path& directory);

// The caller must be the only one to remove files from their directories just now. Missing files are passed over.
void remove_process_files(const std::vector<std::filesystem::path>& files);

} // namespace iogauge::cli
