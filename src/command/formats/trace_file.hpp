// Another tool's trace file, which is read piece by piece for as long as its Trace lives.
#pragma once

#include "command/load/descriptor.hpp"

#include <filesystem>
#include <string>

namespace iogauge::formats {

class TraceFile {
public:
    // Each of these throws recording::BadRecording.
    explicit TraceFile(std::filesystem::path path);
    [[noreturn]] void refuse(const std::string& cause) const;
    [[noreturn]] void damaged(uint64_t offset, const std::string& what) const;
    // Converts a time to nanoseconds. An impossible time is reported as damage at `offset`.
    [[nodiscard]] int64_t checked_time(double seconds, uint64_t offset) const;

    [[nodiscard]] uint64_t size() const { return size_; }

    class Window {
    public:
        Window(const TraceFile& file, size_t size) : file_(file), size_(size) {}
        // Returns `count` bytes, which stay valid until the next call, or null if the file is too short.
        const char* bytes_at(uint64_t offset, size_t count);

    private:
        const TraceFile& file_;
        size_t size_;
        uint64_t start_ = 0;
        std::string bytes_;
    };

private:
    std::filesystem::path path_;
    Descriptor descriptor_;
    uint64_t size_ = 0;
};

} // namespace iogauge::formats
