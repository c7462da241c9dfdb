// A thread's slot: the counters that it alone writes. The slot of an ended thread goes to a new one.
#pragma once

#include "core/model/heat.hpp"
#include "library/runtime/descriptor_table.hpp"
#include "library/runtime/trace_buffer.hpp"
#include "library/runtime/value_table.hpp"

namespace iogauge::runtime {

class Process;
struct ThreadMpi;
struct ThreadRegions;
struct ThreadCallSites;

// One slot's parts of one file. Each is appended to the recording when it is first needed.
struct alignas(arch::cache_line) FileUse {
    struct Rare {
        DupMapSyncRename* dup_map_sync_rename = nullptr;
        StreamCounters* stream = nullptr;
        Totals* totals = nullptr;
        IndexedValueTable* more_sizes = nullptr;
        ValueCount* strides = nullptr;
        IndexedValueTable* more_strides = nullptr;
    };
    // Most files see one access size, and perhaps an empty read at the end.
    static constexpr size_t first_values = 2;

    File* file = nullptr;
    FileUse* children[4] = {}; // a search tree on the bits of `thread`
    uint32_t thread = 0;
    uint32_t reuse_count = 0;
    Cursor cursor;
    ByDirection<Transfers*> transfers{};
    ValueCount* sizes = nullptr;
    OpenSeekStat* open_seek_stat = nullptr;
    Rare* rare = nullptr;
};

// Every function that returns counters returns null when there is no file, or no room for them.
class Thread {
public:
    Process* process = nullptr;
    Totals* totals = nullptr;
    // Runs after each measured call: for PAPI's overflow handlers, and for a slot that has no record of its own.
    void (*after_call)(Thread&, const void* caller) = nullptr;
    Ticks history_due = 0; // a call that ends before this needs nothing but its counters; see runtime/history.hpp
    TraceBuffer trace_buffer;
    Ticks heat_due = 0;
    bool keeps_trace = false;
    bool keeps_call_sites = false;
    recording::ThreadRecord* record = nullptr;
    recording::Role role = recording::Role::program;
    uint32_t index = 0; // 0 without a record
    int tid = 0;
    bool pinned = false; // a reader follows this very thread, so the slot is not handed over
    Thread* next = nullptr;
    Thread* library_counters = nullptr; // takes this thread's calls that are not the program's
    Thread* owner = nullptr;            // the thread whose `library_counters` these are
    ThreadMpi* mpi = nullptr;
    ThreadRegions* regions = nullptr;
    ThreadCallSites* sites = nullptr;
    Heat* heat = nullptr;
    size_t last_chunk_size = 0; // of the trace
    void* watchers = nullptr;   // belongs to `after_call`

    IOGAUGE_INLINE void finish_call(const void* caller) {
        if (after_call) [[unlikely]]
            after_call(*this, caller);
    }

    // What the MPI library does to a file that the program opened through it is the program's I/O.
    IOGAUGE_INLINE Thread& charged_thread(const File* file) {
        return owner && file && file->opened_through_mpi ? *owner : *this;
    }

    IOGAUGE_INLINE FileUse* use_of(File* file) {
        if (!file)
            return nullptr;
        FileUse* use = recent_[file->number % std::size(recent_)];
        return use && use->file == file ? use : find_use(*file);
    }

    OpenSeekStat* open_seek_stat(File* file);
    DupMapSyncRename* dup_map_sync_rename(File* file);
    StreamCounters* stream(File* file);
    Totals* totals_of(File* file);
    // An open or a close starts the file's sequence again.
    OpenSeekStat* open_seek_stat_at_boundary(File* file);

    IOGAUGE_INLINE Transfers* transfers(FileUse& use, Direction direction) {
        return use.transfers[direction] ? use.transfers[direction] : add_transfers(use, direction);
    }

    IOGAUGE_INLINE void count_access(FileUse& use, Transfers& transfers, const Access& access) {
        const uint64_t stride = count(transfers, use.cursor, access);
        if (use.sizes && use.sizes[0].key == access.size + 1) [[likely]]
            bump(use.sizes[0].count);
        else
            count_size(use, access.size);
        if (stride != 0)
            count_stride(use, stride);
    }

    // Patterns are judged within a thread, so the new one must not continue the old one's.
    void hand_over();
    // Gives this thread file parts that no earlier one has written. Returns the offset in the recording where they
    // begin.
    uint64_t separate_from_predecessors();

private:
    FileUse* find_use(File& file);
    FileUse::Rare* rare_parts(FileUse* use);
    Transfers* add_transfers(FileUse& use, Direction direction);
    void count_size(FileUse& use, uint64_t size);
    void count_stride(FileUse& use, uint64_t stride);
    template <class T>
    T* part(FileUse& use, T*& known, recording::Kind kind, size_t items = 1);
    bool count_among_first(FileUse& use, ValueCount*& table, recording::Kind kind, uint64_t value);
    void count_among_rest(FileUse& use, IndexedValueTable*& table, recording::Kind kind, uint64_t value);
    IndexedValueTable* add_value_table(FileUse& use, recording::Kind kind);

    uint32_t reuse_count_ = 0;
    uint32_t separate_since_ = 0; // parts from before it are not used again
    uint64_t own_parts_offset_ = 0;
    FileUse* recent_[64] = {};
};

} // namespace iogauge::runtime
