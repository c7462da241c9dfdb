// A thread's slot: the counters that it alone writes. The slot of an ended thread goes to a new one.
#pragma once

#include "library/runtime/thread_devices.hpp"
#include "library/runtime/thread_files.hpp"
#include "library/runtime/trace_buffer.hpp"

namespace iogauge::runtime {

class Process;
class ThreadDatasets;
struct ThreadMpi;
struct ThreadRegions;
struct ThreadCallSites;
namespace uring {
struct KnownRing;
}

// The thread's place in its trace. See runtime/history.hpp.
struct ThreadHistory {
    TraceBuffer trace_buffer;
    size_t last_chunk_size = 0;
};

class Thread {
public:
    Process* process = nullptr;
    Totals* totals = nullptr;
    // Runs after each measured call: for PAPI's overflow handlers, and for a slot that has no record of its own.
    void (*after_call)(Thread&, const void* caller) = nullptr;
    Thread* owner = nullptr; // the thread whose `library_counters` these are
    bool keeps_trace = false;
    bool keeps_call_sites = false;
    bool keeps_history = false; // either of those
    ThreadHistory history;
    recording::ThreadRecord* record = nullptr;
    recording::Role role = recording::Role::program;
    uint32_t index = 0; // 0 without a record
    int tid = 0;
    bool pinned = false; // A reader follows this very thread, so the slot is not handed over.
    Thread* next = nullptr;
    Thread* library_counters = nullptr; // takes this thread's calls that are not the program's
    ThreadMpi* mpi = nullptr;
    ThreadDatasets* datasets = nullptr;
    ThreadRegions* regions = nullptr;
    ThreadCallSites* sites = nullptr;
    void* watchers = nullptr; // belongs to `after_call`
    uring::KnownRing* last_ring = nullptr;
    bool is_in_liburing = false; // which is setting a ring up
    ThreadFiles files;
    ThreadDevices devices;

    IOGAUGE_INLINE void finish_call(const void* caller) {
        if (after_call) [[unlikely]]
            after_call(*this, caller);
    }

    // The same for a slot and its `library_counters`.
    [[nodiscard]] const void* identity() const { return owner ? owner : this; }

    // I/O on the program's own files is the program's, even inside an MPI call.
    IOGAUGE_INLINE Thread& charged_thread(const File* file) {
        return IOGAUGE_UNLIKELY(owner) && file && file->is_the_programs ? *owner : *this;
    }
};

} // namespace iogauge::runtime
