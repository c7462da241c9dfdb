#include "command/formats/perfetto/rates.hpp"

#include <algorithm>

namespace iogauge::formats::perfetto {
namespace {

// Jobs with many processes get fewer intervals, which bounds the memory.
uint64_t intervals_for(size_t processes) {
    return std::clamp<uint64_t>(1'000'000 / std::max<size_t>(processes, 1), 10, 1000);
}

// MPI-IO has tracks of its own, since its bytes are those of the POSIX calls beneath it.
std::string_view track_of(const analysis::IoDetail& call) {
    const bool reads = call.operation == IoOperation::read;
    if (call.layer == IoLayer::mpiio)
        return reads ? "MPI-IO read" : "MPI-IO write";
    return reads ? "read" : "write";
}

} // namespace

Rates::Rates(const analysis::Trace& trace)
    : end_(trace.end), width_(trace.end / intervals_for(trace.processes.size()) + 1) {}

void Rates::add(uint32_t process, const analysis::IoDetail& call) {
    if (!is_transfer(call.operation) || call.bytes == 0)
        return;
    std::vector<double>& bytes = bytes_[{process, track_of(call)}];
    bytes.resize(end_ / width_ + 1);
    const uint64_t start = std::min(call.time.start, end_);
    const uint64_t end = std::clamp(call.time.end, start, end_);
    if (start == end)
        bytes[start / width_] += static_cast<double>(call.bytes);
    for (uint64_t at = start; at < end;) {
        const uint64_t length = std::min(end - at, width_ - at % width_);
        bytes[at / width_] +=
            static_cast<double>(call.bytes) * static_cast<double>(length) / static_cast<double>(end - start);
        at += length;
    }
}

void Rates::for_each_change(const Visit& visit) const {
    for (const auto& [key, bytes] : bytes_) {
        const auto& [process, track] = key;
        for (size_t index = 0; index < bytes.size(); ++index)
            if (index == 0 || bytes[index] != bytes[index - 1])
                visit(process, track, index * width_, bytes[index] * ns_per_second / static_cast<double>(width_));
        visit(process, track, bytes.size() * width_, 0);
    }
}

} // namespace iogauge::formats::perfetto
