// One thread slot's counters for each dataset that it has used. Slots number theirs apart, and readers merge by name.
#pragma once

#include "core/base/handle_map.hpp"
#include "core/model/datasets.hpp"
#include "library/runtime/process.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

struct Dataset {
    DatasetCounters* counters = nullptr;
    File* file = nullptr;
    File object;             // Only its number is set. Call sites count on it as on a file.
    bool has_layout = false; // It has been asked for.
};

// What a library's handle stands for.
struct OpenDataset {
    const void* library = nullptr;
    uint64_t handle = 0;
    uint64_t epoch = 0; // Handles are used again after a close, which begins a new epoch.
    Dataset* dataset = nullptr;
    uint32_t dimensions = 0;
    uint32_t element_size = 0;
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
    void store_layout(Dataset& dataset, const DatasetLayout& layout);
    void count(Dataset& dataset, const DatasetCall& call);

    [[nodiscard]] Thread& thread() const { return *thread_; }

    // Room for the names that a library gives, since the program's stack may be small.
    alignas(int) std::array<char, PATH_MAX> path{};
    std::array<char, 2048> name{};

private:
    Thread* thread_ = nullptr;
    std::array<OpenDataset, 256> open_{};
    HandleMap<Dataset> by_name_; // by a hash of the library, the file and the name
};

} // namespace iogauge::runtime
#pragma GCC visibility pop
