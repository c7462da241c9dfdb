// An open log of any version and byte order. Its records are handed on in the form of format 3.41.
#pragma once

#include "command/formats/darshan/region.hpp"

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

namespace iogauge::formats::darshan {

struct JobRecord {
    int64_t uid = 0;
    int64_t id = 0;
    int processes = 0;
    int64_t start_realtime_ns = 0;
    std::optional<uint64_t> elapsed;
    bool killed = false;
    bool timed = true;
    std::vector<std::string> metadata; // key=value
    std::vector<std::string> command;
    std::vector<std::pair<std::string, std::string>> mounts; // point and type
};

struct RecordHead {
    uint64_t id = 0;
    int rank = 0; // -1 for all ranks, merged
};

struct TracedCall {
    Direction direction = reading;
    Segment segment;
    uint64_t thread = 0; // 0 if the log does not say

    [[nodiscard]] uint64_t bytes() const { return static_cast<uint64_t>(std::max<int64_t>(segment.length, 0)); }
    [[nodiscard]] Interval time() const;
};

// The constructor and the `read_` functions throw recording::BadRecording if the log is damaged. A `read_` function
// first visits the records that precede the damage.
class Log {
public:
    explicit Log(const std::filesystem::path& file);

    [[nodiscard]] const JobRecord& job() const { return job_; }
    [[nodiscard]] bool can_read(Module module) const;
    [[nodiscard]] bool is_partial(Module module) const {
        return modules_.contains(module) && modules_.at(module).partial;
    }
    // Returns the name for a record id, or a placeholder if the log has none. The reference stays valid as long as the
    // log does.
    const std::string& name(uint64_t id);

    // The counters are in the order of their family's table.
    void read_counters(const CounterModule& module,
                       const std::function<void(RecordHead, std::span<const uint64_t>)>& visit);
    void read_calls(Module module, const std::function<void(RecordHead, const std::string& host)>& begin_record,
                    const std::function<void(const TracedCall&)>& visit) const;
    // Visits the bins that are not empty.
    void read_heat(const std::function<void(RecordHead, Direction, Interval, uint64_t bytes)>& visit) const;
    // `read` must take the rest of each record from the region.
    void read_records(Module module, const std::function<void(RecordHead, uint32_t version, Region&)>& read) const;
    // Throws if the file is truncated within or before a module that is not read.
    void check_skipped_modules() const;

    // Returns notes on what was skipped or is doubtful in the parts that have been read so far.
    [[nodiscard]] std::vector<std::string> remarks() const;
    [[nodiscard]] bool has_skipped_io() const;

private:
    struct ModuleEntry {
        Extent extent;
        uint32_t version = 0;
        bool partial = false;
    };

    void read_header();
    void read_job();
    void read_job_text(std::string_view metadata, std::string_view text);
    void read_names();
    [[nodiscard]] Region region_of(Module module) const;
    RecordHead read_head(Region& region, bool may_be_shared) const;

    Storage storage_;
    int version_ = 0; // 341 for 3.41
    bool has_escapes_ = false;
    Extent job_extent_;
    Extent names_extent_;
    std::map<Module, ModuleEntry> modules_; // those in use
    JobRecord job_;
    std::unordered_map<uint64_t, std::string> names_;
    size_t nameless_ = 0;
    size_t stream_records_ = 0;
};

} // namespace iogauge::formats::darshan
