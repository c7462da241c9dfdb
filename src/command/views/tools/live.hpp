// What a running job did between two readings of its recording.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::report {

class Activity {
public:
    // It refers to `after`.
    Activity(const analysis::Job& before, const analysis::Job& after, double seconds);

    // Words of the form key=value. The last is a path, which may hold blanks.
    [[nodiscard]] std::string line() const;
    [[nodiscard]] std::vector<std::string> screen(size_t height) const;

private:
    struct BusyFile {
        std::string_view path;
        analysis::Cost cost;
    };

    [[nodiscard]] uint64_t rate(uint64_t count) const;
    [[nodiscard]] std::vector<std::string> file_lines(size_t most) const;

    const analysis::Job& job_;
    double seconds_;
    analysis::Cost moved_;
    uint64_t metadata_calls_ = 0;
    size_t running_ = 0;
    std::vector<BusyFile> files_;                                     // busiest first
    std::vector<std::pair<std::string, std::vector<int>>> mpi_calls_; // with their ranks; the rarest first
};

// What is not seen, without what a report says of the processes as they are now.
std::vector<std::string> lasting_notes(const analysis::Job& job);

// A process on another host counts as running until its end, or that of the whole job, is recorded.
bool may_be_running(const analysis::Job& job);

} // namespace iogauge::report
