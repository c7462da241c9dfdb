// One thread slot's counters for each dataset that it has used. Slots number theirs apart, and readers merge by name.
#pragma once

#include "core/base/handle_map.hpp"
#include "core/model/datasets.hpp"
#include "library/runtime/process.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

struct Dataset {
    DatasetCounters* counters = nullptr;
    File object; // Only its number is set. Call sites count on it as on a file.
    DatasetLayout* layout = nullptr;
    uint64_t opens_at_layout = 0; // the library's count of opens, plus 1, when the layout was last asked for
    std::span<char> later_name;   // If it has no name yet, this is the room for one in the recording.
};

// What a library's handle stands for.
struct OpenDataset {
    const void* library = nullptr;
    uint64_t handle = 0;
    uint64_t epoch = 0; // Handles are used again after a close, which begins a new epoch.
    Dataset* dataset = nullptr;
    uint32_t dimensions = 0;
    uint32_t element_size = 0;
    bool has_no_name = false;
    bool may_get_name = false;
};

// What a thread's calls beneath a library have added up to so far.
struct Beneath {
    ByDirection<uint64_t> calls{};
    ByDirection<uint64_t> bytes{};
    Ticks system_time = 0;
    Ticks mpi_time = 0;

    static Beneath of(const Thread& thread);
};

// A successful call.
struct DatasetCall {
    std::optional<Direction> direction; // empty for a flush or a close
    uint64_t bytes = 0;
    Interval time;
    Beneath before;
    Beneath after;
};

class ThreadDatasets {
public:
    // Null when out of memory.
    static ThreadDatasets* of(Thread& thread);

    // The entry may be another handle's, and is then the one to overwrite.
    OpenDataset& entry_for(uint64_t handle) { return open_[(handle + (handle >> 32) * 41) % open_.size()]; }

    // `file` may be null. The result is null only if the recording cannot grow.
    Dataset* named(DatasetLibrary library, File* file, std::string_view name);
    // A new one, which may be given a name later.
    Dataset* anonymous(DatasetLibrary library, File* file);
    // A layout that differs from an earlier one makes it unknown.
    void store_layout(Dataset& dataset, const DatasetLayout& layout);
    void count(Dataset& dataset, const DatasetCall& call);

    [[nodiscard]] Thread& thread() const { return *thread_; }

    // Room for the names that a library gives, since the program's stack may be small.
    alignas(int) std::array<char, PATH_MAX> path{};
    std::array<char, 2048> name{};

private:
    bool record(Dataset& dataset, DatasetLibrary library, File* file, std::string_view text, size_t room);

    Thread* thread_ = nullptr;
    std::array<OpenDataset, 256> open_{};
    HandleMap<Dataset> by_name_; // by a hash of the library, the file and the name
};

} // namespace iogauge::runtime
#pragma GCC visibility pop
