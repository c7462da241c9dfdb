#include "command/cli/output_file.hpp"

#include "command/load/stored.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <iostream>
#include <unistd.h>

namespace iogauge::cli {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& name, const std::vector<fs::path>& inputs, Access access) : name_(name) {
    if (is_standard_output(name)) {
        std::ios::sync_with_stdio(false);
        if (access == seeking)
            stream_.open(held_.emplace().path(), std::ios::binary);
        return;
    }
    std::error_code ignored;
    if (recording::is_recording_file(name))
        throw std::runtime_error(fmt::format("will not write '{}': that is a recording's name", name.string()));
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return fs::equivalent(name, input, ignored); }))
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

std::ostream& OutputFile::stream() {
    return is_standard_output(name_) && !held_ ? std::cout : stream_;
}

void OutputFile::finish_standard_output() {
    if (held_) {
        if (!stream_.flush())
            throw held_->error();
        std::ifstream held(held_->path(), std::ios::binary);
        std::vector<char> piece(1 << 16);
        while (held.read(piece.data(), std::ssize(piece)).gcount() != 0)
            std::cout.write(piece.data(), held.gcount());
        if (!held.eof())
            throw held_->error();
    }
    if (!std::cout.flush())
        throw std::runtime_error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

void OutputFile::finish() {
    if (is_standard_output(name_))
        return finish_standard_output();
    stream_.close();
    if (!stream_ || (!partial_.empty() && std::rename(partial_.c_str(), target_.c_str()) != 0))
        throw error();
}

std::runtime_error OutputFile::error() const {
    return std::runtime_error(fmt::format("cannot write '{}': {}", name_.string(), std::strerror(errno)));
}

} // namespace iogauge::cli
