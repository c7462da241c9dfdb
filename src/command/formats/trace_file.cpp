#include "command/formats/trace_file.hpp"

#include "command/load/gzipped.hpp"
#include "command/load/reader.hpp"

#include <cmath>
#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace iogauge::formats {

TraceFile::TraceFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(without_gzip(path_).c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0)
        refuse(std::strerror(errno));
    size_ = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
}

void TraceFile::refuse(const std::string& cause) const {
    throw recording::BadRecording(path_, cause);
}

void TraceFile::damaged(uint64_t offset, const std::string& what) const {
    refuse(fmt::format("damaged at offset {}: {}", offset, what));
}

int64_t TraceFile::checked_time(double seconds, uint64_t offset) const {
    // This limit admits times in seconds since 1970, and keeps their differences within 64 bits as nanoseconds.
    constexpr double latest = 4e9;
    if (!(std::abs(seconds) < latest))
        damaged(offset, fmt::format("the time {} is impossible", seconds));
    return std::llround(seconds * 1e9);
}

const char* TraceFile::Window::bytes_at(uint64_t offset, size_t count) {
    if (offset > file_.size_ || count > file_.size_ - offset)
        return nullptr;
    if (offset < start_ || offset + count > start_ + bytes_.size()) {
        start_ = offset;
        bytes_.resize(std::min<uint64_t>(std::max(size_, count), file_.size_ - offset));
        for (size_t done = 0; done < bytes_.size();) {
            const ssize_t got = pread(file_.descriptor_, &bytes_[done], bytes_.size() - done, offset + done);
            if (got <= 0)
                file_.refuse(got == 0 ? "it shrank while it was read" : std::strerror(errno));
            done += got;
        }
    }
    return &bytes_[offset - start_];
}

} // namespace iogauge::formats
