#include "command/cli/output_file.hpp"

#include "core/recording/layout.hpp"

#include <cstring>
#include <fmt/format.h>
#include <unistd.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& name, const fs::path& input) : name_(name) {
    std::error_code ignored;
    if (name.extension() == recording::file_suffix)
        throw std::runtime_error(fmt::format("will not write '{}': that is a recording's name", name.string()));
    if (fs::equivalent(name, input, ignored))
        throw std::runtime_error(fmt::format("will not write '{}': that is the input", name.string()));
    // /dev/stdout may lead to a regular file, which the shell has open.
    const fs::file_status status = fs::status(name, ignored);
    const bool is_descriptor = name.string().starts_with("/dev/std") || name.string().starts_with("/dev/fd/") ||
                               name.string().starts_with("/proc/");
    if (!is_descriptor && (!fs::exists(status) || fs::is_regular_file(status))) {
        target_ = fs::exists(status) ? fs::canonical(name) : name;
        partial_ = target_.parent_path() / fmt::format(".iogauge-{}.part", getpid());
        fs::remove(partial_, ignored);
    }
    stream_.open(partial_.empty() ? name : partial_, std::ios::binary);
    if (!stream_)
        throw error();
    if (!partial_.empty() && fs::exists(status))
        fs::permissions(partial_, status.permissions(), ignored);
}

OutputFile::~OutputFile() {
    std::error_code ignored;
    if (!partial_.empty())
        fs::remove(partial_, ignored);
}

void OutputFile::finish() {
    stream_.close();
    if (!stream_ || (!partial_.empty() && std::rename(partial_.c_str(), target_.c_str()) != 0))
        throw error();
}

std::runtime_error OutputFile::error() const {
    return std::runtime_error(fmt::format("cannot write '{}': {}", name_.string(), std::strerror(errno)));
}

} // namespace iogauge::cli
