// Other tools' logs are often kept compressed with gzip, but their readers need to seek.
#pragma once

#include "command/load/stored.hpp"

namespace iogauge::formats {

// Returns `file` itself, or if that is compressed with gzip, the path of an unpacked copy. The copy is made once, and
// its path lasts until another file is unpacked. Throws recording::BadRecording if the file is damaged.
std::filesystem::path without_gzip(const std::filesystem::path& file);

// For the files of a recording, which are read in any order and many times. Each is unpacked only once.
recording::OpenFile open_unpacked(int fd, const std::filesystem::path& file);

} // namespace iogauge::formats
