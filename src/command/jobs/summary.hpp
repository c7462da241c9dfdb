// All that the database keeps of one job.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

namespace iogauge::jobs {

// An object with an array of rows for each of the database's tables of jobs. A row is an object of its columns, but
// for `job`. A column that is left out is NULL.
using Summary = nlohmann::json;

// Throws if `input` cannot be read.
Summary summarise(const std::filesystem::path& input);

// The same in every release, since the database stores it.
int64_t fingerprint_of(std::string_view text);

} // namespace iogauge::jobs
