#include "command/load/temporary_file.hpp"

#include "core/base/job_place.hpp"

#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>

namespace iogauge {

TemporaryFile::TemporaryFile() : folder_(find_variable(environ, "TMPDIR")) {
    if (folder_.empty())
        folder_ = "/tmp";
    std::string name = folder_ / ".iogauge-XXXXXX";
    descriptor_.reset(mkostemp(name.data(), O_CLOEXEC));
    if (descriptor_ < 0)
        throw error();
    unlink(name.c_str());
}

std::filesystem::path TemporaryFile::path() const {
    return fmt::format("/proc/self/fd/{}", static_cast<int>(descriptor_));
}

std::runtime_error TemporaryFile::error() const {
    return std::runtime_error(fmt::format("cannot write a temporary file in '{}': {}; choose another place with TMPDIR",
                                          folder_.string(), std::strerror(errno)));
}

} // namespace iogauge
