#include "library/runtime/mpi.hpp"

namespace iogauge::runtime {

using recording::Kind;

constinit Arena mpi_arena;

MpiProcess& mpi_process() {
    static constinit uint32_t claimed_generation = 0;
    static constinit uint32_t ready_generation = 0;
    static constinit MpiProcess* record = nullptr;
    static constinit MpiProcess unread;

    const uint32_t generation = load(fork_gate.generation);
    if (load(ready_generation) != generation && exchange(claimed_generation, generation) != generation) {
        record = monitor.process.store.append<MpiProcess>(Kind::mpi_process);
        store(ready_generation, generation);
    }
    const bool ready = kernel::await_briefly([&] { return load(ready_generation) == generation; });
    return ready && record ? *record : unread;
}

template <class T>
T* ThreadMpi::append(Kind kind, uint32_t subject, size_t items) {
    return static_cast<T*>(thread_->process->store.append(kind, items * sizeof(T), thread_->index, subject));
}

ThreadMpi* ThreadMpi::create(Thread& thread) {
    auto* slot = thread.process->make<ThreadMpi>();
    if (!slot)
        return nullptr;
    slot->thread_ = &thread;
    auto* record = slot->append<MpiThread>(Kind::mpi_thread, 0);
    slot->record_ = record ? record : &slot->unread_.thread;
    return thread.mpi = slot;
}

MpiCalls& ThreadMpi::add_calls(uint32_t index) {
    const bool is_paused = index >= paused_counters;
    auto* record = append<MpiCallsRecord>(Kind::mpi_calls, index % paused_counters);
    if (record)
        record->is_paused = is_paused;
    calls_[index] = record ? &record->all : &unread_.calls;
    if (!is_paused && !thread_->keeps_trace && !thread_->keeps_call_sites)
        quick_calls_[index] = calls_[index];
    if (record && used_function_count_ < std::size(used_functions_))
        used_functions_[used_function_count_++] = index;
    return *calls_[index];
}

MpiCalls ThreadMpi::all_calls() const {
    MpiCalls sum;
    for (const uint16_t function : std::span(used_functions_, used_function_count_))
        add_sums(sum, *calls_[function]);
    return sum;
}

MpiPeer& ThreadMpi::add_peer(int world_rank) {
    MpiPeer** known = peers_.find_or_add(static_cast<uint64_t>(world_rank), mpi_arena);
    if (!known)
        return unread_.peer;
    auto* peer = append<MpiPeer>(Kind::mpi_peer, static_cast<uint32_t>(world_rank));
    return *(*known = peer ? peer : &unread_.peer);
}

MpiFileCounters& ThreadMpi::counters_of(const File& file) {
    FileParts* parts = files_.find_or_add(file.number, mpi_arena);
    if (parts && !parts->counters)
        parts->counters = append<MpiFileCounters>(Kind::mpi, file.number);
    return parts && parts->counters ? *parts->counters : unread_.file;
}

bool ThreadMpi::count_size_in(ValueCount*& table, size_t entries, const File& file, uint64_t size) {
    if (!table)
        table = append<ValueCount>(Kind::mpi_file_sizes, file.number, entries);
    return table && count_value({table, entries}, size);
}

void ThreadMpi::count_access(const File& file, const MpiAccess& access) {
    MpiFileCounters& counters = counters_of(file);
    MpiTransfers& side = counters.transfers[access.direction];
    bump(side.calls[access.form]);
    bump(side.bytes, access.size);
    bump(side.sizes[size_bucket(access.size)]);
    bump(side.time, access.time.length());
    extend(side.span, access.time);
    if (access.time.length() > side.slowest_time) {
        side.slowest_time = access.time.length();
        side.slowest_size = access.size;
    }

    FileParts* parts = files_.find(file.number);
    if (!parts)
        return;
    bump(counters.switches, parts->last_tid == thread_->tid && parts->last_direction != access.direction);
    parts->last_tid = thread_->tid;
    parts->last_direction = access.direction;
    if (!count_size_in(parts->sizes, FileUse::first_values, file, access.size))
        count_size_in(parts->more_sizes, distinct_sizes - FileUse::first_values, file, access.size);
}

} // namespace iogauge::runtime
