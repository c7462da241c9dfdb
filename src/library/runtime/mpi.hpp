// The MPI records of this process and of each thread's slot. Each is appended when it is first needed. If there is no
// space, counting goes on in memory that nobody reads.
#pragma once

#include "core/base/handle_map.hpp"
#include "core/base/mapped_vector.hpp"
#include "library/runtime/monitor.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::runtime {

inline constexpr size_t most_mpi_functions = 320;
// Added to a function's row, this gives the index of its counters for calls that MPI_Pcontrol has paused.
inline constexpr uint32_t paused_counters = most_mpi_functions;

// Outlives a fork, as the MPI library's handles do.
extern constinit Arena mpi_arena;

// Call only once the thread has a slot, which shows that this process has a recording.
MpiProcess& mpi_process();

// A successful MPI-IO transfer, of the size that was asked for.
struct MpiAccess {
    Direction direction = reading;
    mpiio::Form form = mpiio::independent;
    uint64_t size = 0;
    Interval time;
};

struct ThreadMpi {
    // Null when out of memory.
    IOGAUGE_INLINE static ThreadMpi* of(Thread& thread) { return thread.mpi ? thread.mpi : create(thread); }

    [[nodiscard]] Thread& thread() const { return *thread_; }

    // Null before the function's first call, and always if calls need more than their counters.
    IOGAUGE_INLINE MpiCalls* quick_calls_of(uint32_t function) { return quick_calls_[function]; }
    IOGAUGE_INLINE MpiCalls& calls_of(uint32_t index) { return calls_[index] ? *calls_[index] : add_calls(index); }

    // Over all functions.
    [[nodiscard]] MpiCalls all_calls() const;

    IOGAUGE_INLINE void set_current_function(uint64_t index_plus_one) {
        store(record_->current_function, index_plus_one);
    }

    // A receiver outside MPI_COMM_WORLD has a negative rank.
    IOGAUGE_INLINE void count_message(int world_rank, uint64_t bytes) {
        bump(record_->message_sizes[size_bucket(bytes)]);
        if (world_rank < 0)
            return;
        MpiPeer* const* known = peers_.find(static_cast<uint64_t>(world_rank));
        MpiPeer& peer = known ? **known : add_peer(world_rank);
        bump(peer.messages);
        bump(peer.bytes, bytes);
    }

    MpiFileCounters& counters_of(const File& file);
    void count_access(const File& file, const MpiAccess& access);

    // Scratch memory for a call on many requests. The call takes it out of here while it runs.
    MappedVector<uint64_t>* spare_words = nullptr;
    uint64_t traced_sends = 0;
    Ticks last_posting = 0; // of a receive

private:
    struct FileParts {
        MpiFileCounters* counters;
        ValueCount* sizes;
        ValueCount* more_sizes;
        int last_tid; // switches are judged within a thread
        Direction last_direction;
    };

    static ThreadMpi* create(Thread& thread);
    template <class T>
    T* append(recording::Kind kind, uint32_t subject, size_t items = 1);
    MpiCalls& add_calls(uint32_t index);
    MpiPeer& add_peer(int world_rank);
    bool count_size_in(ValueCount*& table, size_t entries, const File& file, uint64_t size);

    Thread* thread_ = nullptr;
    MpiThread* record_ = nullptr;
    MpiCalls* quick_calls_[most_mpi_functions] = {};
    MpiCalls* calls_[2 * most_mpi_functions] = {};
    uint16_t used_functions_[2 * most_mpi_functions] = {};
    size_t used_function_count_ = 0;
    HandleMap<MpiPeer*> peers_;
    HandleMap<FileParts> files_;
    struct {
        MpiThread thread;
        MpiCalls calls;
        MpiPeer peer;
        MpiFileCounters file;
    } unread_;
};

} // namespace iogauge::runtime
#pragma GCC visibility pop
