// Each process's bytes a second, in equal intervals. A call's bytes are spread evenly over its time.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <functional>
#include <map>

namespace iogauge::formats::perfetto {

class Rates {
public:
    explicit Rates(const analysis::Trace& trace);

    void add(uint32_t process, const analysis::IoDetail& call);

    // The last rate that `for_each_change` gives for each track is 0.
    using Visit = std::function<void(uint32_t process, std::string_view track, uint64_t time, double rate)>;
    void for_each_change(const Visit& visit) const;

private:
    uint64_t end_;
    uint64_t width_;
    std::map<std::pair<uint32_t, std::string_view>, std::vector<double>> bytes_; // by process and track
};

} // namespace iogauge::formats::perfetto
