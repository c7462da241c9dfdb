// What a running job did between two readings of its recording.
#pragma once

#include "command/analysis/job.hpp"

namespace iogauge::report {

// The numbers of one table row, in the order of its columns.
using Amounts = std::array<uint64_t, 6>;

class Activity {
public:
    // `after` must outlive the activity.
    Activity(const analysis::Job& before, const analysis::Job& after, double seconds);

    // Returns words of the form key=value. The last is a path, which may hold blanks.
    [[nodiscard]] std::string line() const;
    [[nodiscard]] std::vector<std::string> screen(size_t height) const;

private:
    struct BusyFile {
        std::string path;
        Amounts moved;
    };

    [[nodiscard]] uint64_t rate(uint64_t count) const;
    [[nodiscard]] std::vector<std::string> file_lines(size_t most) const;

    const analysis::Job& job_;
    double seconds_;
    Amounts totals_;
    Amounts moved_;
    Amounts pipe_totals_; // This and the next are the parts of those two on pipes, sockets and terminals.
    Amounts moved_on_pipes_;
    size_t running_ = 0;
    std::vector<BusyFile> files_;                                     // The busiest comes first.
    std::vector<std::pair<std::string, std::vector<int>>> mpi_calls_; // the ranks in each call, rarest call first
};

// Returns the notes on what is not seen, without those on the present state of processes, which keep changing.
std::vector<std::string> lasting_notes(const analysis::Job& job);

// A process on another host counts as running until its end, or that of the whole job, is recorded.
bool may_be_running(const analysis::Job& job);

} // namespace iogauge::report
