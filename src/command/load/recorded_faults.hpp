// Gives the page faults that launchers have recorded to the processes that had them, under those processes' own names
// for the files.
#pragma once

#include "command/analysis/job.hpp"
#include "command/load/reader.hpp"
#include "core/recording/faults.hpp"

namespace iogauge::analysis {

class RecordedFaults {
public:
    void add_launcher(const recording::ProcessFile& file);
    // Visits the files that the program has mapped itself. With `is_last`, the process's other files follow, such as
    // its libraries.
    void take(const recording::ProcessFile& file, int rank, bool is_last,
              const std::function<void(recording::FileData&)>& visit);
    void finish(Job& job);

private:
    struct Entry {
        size_t launcher;
        recording::PageFaults faults;
        std::string path;
    };

    std::map<std::pair<std::string, int64_t>, std::vector<Entry>> entries_; // by host and pid
    std::vector<FaultDelay> delays_;                                        // by launcher
    bool has_unwatched_launcher_ = false;
};

} // namespace iogauge::analysis
