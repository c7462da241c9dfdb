// Works out what a recording's command was, how long it took, and how it and each of its processes ended.
#pragma once

#include "command/load/processes.hpp"

namespace iogauge::analysis {

class JobOutcome {
public:
    JobOutcome(Job& job, const Inventory& inventory);

    // Give it every file, whoever wrote it.
    void add_child_ends(const recording::ProcessFile& file);
    // A parallel job has a launcher for each rank. They all come before the programs.
    void add_launcher(const recording::ProcessFile& file);
    void add_program(const recording::Header& header);
    // Call once the job has all its processes.
    void finish();

    // When a launcher saw this process end, or 0.
    [[nodiscard]] Ticks end_seen_by_launcher(const recording::Header& header) const;
    [[nodiscard]] bool outlived_command(const recording::Header& header) const;

private:
    using ProcessKey = std::pair<std::string, int>; // host and pid
    static ProcessKey key_of(const recording::Header& header, int64_t pid);
    [[nodiscard]] uint64_t moment(const recording::Header& header, Ticks ticks) const;
    void settle_fate(ProcessRow& process);

    Job& job_;
    std::set<ProcessKey> recorded_processes_;
    std::map<ProcessKey, Ticks> commands_; // with their ends, as their launchers saw them
    std::map<ProcessKey, int> killed_;     // with the signal
    uint64_t first_end_ = UINT64_MAX;      // of the first process
    uint64_t last_start_ = 0;              // of the others
    uint64_t last_end_ = 0;
};

} // namespace iogauge::analysis
