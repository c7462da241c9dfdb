// Sums a recording's calls by file system, program by program.
#pragma once

#include "command/analysis/job.hpp"
#include "command/analysis/mount_table.hpp"

namespace iogauge::analysis {

// The operation of a record of a device's calls or latencies. Empty if this release does not know it.
std::optional<IoOperation> operation_in(const recording::Record& record);

// The times of one program's single calls.
LatenciesByDevice latencies_in(const recording::ProcessFile& file, const Timebase& timebase);

class FileSystemMerger {
public:
    explicit FileSystemMerger(MountTable& mounts) : mounts_(mounts) {}

    // `group` is as for SlowestTimes.
    void begin_program(const recording::ProcessFile& file, const Timebase& timebase, int group);
    // The file's times must be in nanoseconds already.
    void add_file(const recording::FileData& file, const Cost& cost);
    void add_span(DeviceKey device, Interval span, const Traffic& traffic);
    // Returns the program's time on pipes, sockets and terminals.
    uint64_t end_program();

    // Fills in the job's `file_systems`, `bandwidth` and `heat_by_file_system`. Its totals and mounts must be complete.
    void finish(Job& job);

private:
    // A device's mount may be in a later file, so it is looked up at the end, unless only a path can tell which it is.
    struct Key {
        FileKind kind = FileKind::unknown;
        uint32_t device_number = 0;
        std::optional<uint32_t> mount = {};

        auto operator<=>(const Key&) const = default; // NOLINT(modernize-use-nullptr): it misreads the comparison
    };
    struct Work {
        ByDirection<Effort> efforts;
        std::map<uint32_t, ByDirection<Effort>> threads;

        void add(const recording::FileData& file);
    };

    Key key_of(DeviceKey device);
    size_t index_of(const Key& key);
    [[nodiscard]] std::optional<uint32_t> mount_of(const Key& key) const;
    [[nodiscard]] bool is_waited_on(const Key& key) const;
    void add_work(size_t key, const Work& work, SlowestTimes& times) const;
    [[nodiscard]] size_t busiest_part_of(const Key& key) const;

    MountTable& mounts_;
    std::map<Key, size_t> indices_;
    std::vector<FileSystem> parts_;
    SlowestTimes times_;     // by part and direction
    SlowestTimes job_times_; // by direction
    ByDirection<uint64_t> storage_bytes_{};
    HeatMap heat_;

    // These are of the current program.
    std::string host_;
    int group_ = 0;
    bool has_devices_ = false;
    std::map<Key, Operations> unshared_;
    std::map<size_t, Work> work_; // by part
    Work storage_work_;
    uint64_t pipe_time_ = 0;
};

} // namespace iogauge::analysis
