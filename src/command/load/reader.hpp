// Reads one process's file, which may be damaged or still being written. For the command only.
#pragma once

#include "command/analysis/bandwidth.hpp"
#include "command/analysis/operations.hpp"
#include "command/load/schema.hpp"
#include "command/load/stored.hpp"
#include "core/model/datasets.hpp"
#include "core/model/heat.hpp"
#include "core/model/operations.hpp"
#include "core/model/read_ranges.hpp"
#include "core/recording/account.hpp"
#include "core/recording/parts.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace iogauge::recording {

struct TracePiece {
    uint64_t offset = 0;
    uint32_t words = 0;
};
void read_piece(const Stored& stored, TracePiece piece, std::vector<uint64_t>& words);

// The parts of one file, or of one object inside it, merged over the process's threads. Times are in ticks.
struct FileData {
    std::string_view path;
    std::string_view object; // empty for the file itself
    FileKind kind = FileKind::unknown;
    uint32_t device = 0;
    FileCounters counters;
    ByValueTable<std::vector<ValueCount>> tables;
    std::span<const Event* const> missing_counters; // see Schema
    // Unset for a folder, and for any other name that has only `calls`.
    bool has_layers = true;
    // All but the successful transfers. Empty unless the schema `has_operations`.
    std::vector<std::pair<IoOperation, analysis::OperationSums>> calls = {};
    // The transfers of each thread's slot. These stay in ticks.
    std::vector<std::pair<uint32_t, ByDirection<analysis::Effort>>> threads = {};
    // If `path` is `other_files`, the folder that those are in or below, if that is known.
    std::string_view folder = {};
    // These hold all the bytes that were read, and perhaps more. They may overlap. A Darshan log has none.
    std::vector<ByteRange> read_ranges = {};
    DatasetLayout layout = {}; // of an object
};

struct Mount {
    std::string point;
    std::string type;
    uint32_t device = 0;
};

// What the scheduler's variables said. Each is empty if they did not.
struct SchedulerJob {
    std::string id;
    std::string name;
    std::string user;
    std::string start_time;
    std::string step;
    std::string array_id;
    std::string array_index;
    std::string attempt;
    std::string task_pid;
};

// Merged over the process's threads. Times are in ticks.
struct MpiData {
    MpiProcess process;
    std::map<uint32_t, MpiCalls> calls;    // by function
    std::map<uint32_t, MpiCalls> left_out; // the part of those that MPI_Pcontrol keeps out of the MPI view
    std::map<uint32_t, MpiPeer> peers;     // by the receiver's rank
    SizeHistogram message_sizes{};
    std::vector<uint32_t> calls_under_way;
    size_t threads = 0; // that have called MPI
};

class ProcessFile {
public:
    // Memory grows with the records that are really there, whatever the header claims. The trace stays on disk.
    explicit ProcessFile(const Stored& stored);

    Header header{};
    const Schema* schema = nullptr; // which has already been applied to all but the trace
    Totals totals;                  // in ticks
    Totals library_totals;          // see Role
    std::vector<ChildEnd> child_ends;
    std::vector<std::string> arguments;
    std::vector<Mount> mounts;
    KernelAccount kernel_account{};
    ProcessAccount account{};
    SchedulerJob job;
    std::optional<MpiData> mpi;
    std::map<uint32_t, Totals> totals_by_thread;       // of the program's slots, in ticks
    std::map<uint32_t, std::vector<TracePiece>> trace; // by slot

    // For the kinds that have no member above, in the order of their writing.
    [[nodiscard]] std::span<const Record> records_of(Kind kind) const;
    // Empty if no name has that number.
    [[nodiscard]] std::string_view name_of(uint32_t number) const;
    // The file's path and the object's name. Both are empty if no object has that number.
    [[nodiscard]] std::pair<std::string_view, std::string_view> object_of(uint32_t number) const;
    void for_each_name(const std::function<void(uint32_t number, std::string_view path)>& visit) const;

    // The FileData is valid only during the visit.
    void for_each_file(const std::function<void(FileData&)>& visit) const;
    void for_each_object(const std::function<void(FileData&)>& visit) const;

private:
    [[nodiscard]] const Record* name_record(uint32_t number) const;
    void merge_each(bool objects, const std::function<void(FileData&)>& visit) const;
    void take(const Record& record);

    std::vector<std::vector<uint64_t>> blocks_; // of records
    std::vector<Record> file_records_;
    std::map<Kind, std::vector<Record>> other_records_;
    std::vector<bool> is_program_thread_;
};

} // namespace iogauge::recording
