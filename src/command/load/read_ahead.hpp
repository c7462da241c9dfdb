// Reads files a little ahead of the merging, on the other cores.
#pragma once

#include "command/load/processes.hpp"
#include "command/load/reader.hpp"

#include <deque>
#include <future>
#include <thread>

namespace iogauge::analysis {

class ReadAhead {
public:
    explicit ReadAhead(std::vector<const Image*> images) : images_(std::move(images)) {}

    // Throws BadRecording. Files come in the order given.
    recording::ProcessFile next() {
        // By size too, so that a few huge files are not in memory at once.
        constexpr uint64_t most_bytes = uint64_t{64} << 20;
        while (started_ < images_.size() && (reading_.empty() || (reading_.size() < cores_ && bytes_ < most_bytes))) {
            const Image* image = images_[started_++];
            bytes_ += image->header.used;
            reading_.push_back(std::async([image] { return recording::ProcessFile(image->stored); }));
        }
        bytes_ -= images_[done()]->header.used;
        auto file = std::move(reading_.front());
        reading_.pop_front();
        return file.get();
    }

    [[nodiscard]] size_t done() const { return started_ - reading_.size(); }
    [[nodiscard]] size_t size() const { return images_.size(); }

private:
    std::vector<const Image*> images_;
    size_t cores_ = std::clamp(std::thread::hardware_concurrency(), 1U, 64U);
    size_t started_ = 0;
    uint64_t bytes_ = 0;
    std::deque<std::future<recording::ProcessFile>> reading_;
};

} // namespace iogauge::analysis
