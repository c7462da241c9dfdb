// Other tools' logs are often kept compressed with gzip, but their readers need to seek.
#pragma once

#include <filesystem>

namespace iogauge::formats {

// Returns `file` itself, or if that is compressed with gzip, the path of an unpacked copy. The copy is made once, and
// its path lasts until another file is unpacked. Throws recording::BadRecording if the file is damaged.
std::filesystem::path without_gzip(const std::filesystem::path& file);

} // namespace iogauge::formats
