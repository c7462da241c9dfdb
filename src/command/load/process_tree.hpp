// A recording's processes with their parents, and with what each one's files say of it besides its calls.
#pragma once

#include "command/load/processes.hpp"

namespace iogauge::analysis {

struct ProgramRun {
    const recording::Header* header;
    recording::ProcessAccount account;
    ByDirection<uint64_t> explained; // The part of the kernel's account that its file explains.
    size_t threads;
};

// One process through all its execs, or one of iogauge's launchers.
struct ProcessNode {
    std::vector<ProgramRun> programs; // in the order of their starts
    std::vector<std::string> first_command;
    std::vector<std::string> last_command;
    SchedulerJob job;
    std::vector<recording::ChildEnd> child_ends;
    recording::KernelAccount launcher_account{};
    ByDirection<bool> storage_is_uncounted{};
    bool is_running = false;
    std::optional<size_t> row; // among the job's processes

    ProcessNode* parent = nullptr; // null if that left no record
    std::vector<ProcessNode*> children;
    // Without a parent: the processes that may have started the unmeasured program that started this one, latest first.
    std::vector<ProcessNode*> possible_ancestors;
    ProcessNode* waiter = nullptr;
    std::optional<recording::ChildEnd> seen_end; // as the waiter saw it
    int64_t unmeasured_programs = 0;             // that it started
    int64_t unmeasured_ends = 0;                 // of children that it waited for

    [[nodiscard]] const recording::Header& first() const { return *programs.front().header; }
    [[nodiscard]] const recording::Header& last() const { return *programs.back().header; }
    [[nodiscard]] bool is_launcher() const { return first().source == recording::Source::launcher; }
    [[nodiscard]] bool has(recording::ProcessAccount::Flag flag) const {
        return (programs.back().account.flags & flag) != 0;
    }
    [[nodiscard]] bool became_unmeasured() const { return last().ending == recording::Ending::exec; }
    // 0 if nobody saw it end.
    [[nodiscard]] Ticks end() const;
    // Whether someone outside the recording started it.
    [[nodiscard]] bool is_top() const;
};

class ProcessTree {
public:
    explicit ProcessTree(const Inventory& inventory) : nodes_(inventory.process_count) {}

    ProcessNode& add(const Image& image, const recording::ProcessFile& file);
    // Call once all files have been added.
    void link();

    // In the order of their starts, without those of which no file could be read.
    [[nodiscard]] const std::vector<ProcessNode*>& all() const { return ordered_; }

private:
    void link_parents();
    void link_ends();
    void count_unmeasured_programs();
    void find_possible_ancestors();
    [[nodiscard]] std::span<ProcessNode* const> with_id(const recording::Header& on_host, int pid) const;

    std::vector<ProcessNode> nodes_;
    std::vector<ProcessNode*> ordered_;
    std::map<std::pair<std::string_view, int>, std::vector<ProcessNode*>> by_id_; // host and pid
};

} // namespace iogauge::analysis
