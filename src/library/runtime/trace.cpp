#include "library/runtime/trace.hpp"

#include "core/base/kernel.hpp"

namespace iogauge::runtime {
namespace {

constexpr size_t first_chunk = 512;

// A trace must not take the space that the program needs for its own output.
bool disk_is_nearly_full(const recording::Store& store) {
    constexpr uint64_t spared = uint64_t{64} << 20;
    struct statfs disk {};
    if (kernel::call(SYS_statfs, store.path(), &disk) != 0)
        return false;
    const auto block = static_cast<uint64_t>(disk.f_bsize);
    return disk.f_blocks != 0 && disk.f_bavail * block < std::min(spared, disk.f_blocks * block / 2);
}

uint64_t* stop_trace(recording::Store& store, recording::Note reason) {
    if (replace_if(store.header().trace_stop_ticks, 0, now()))
        store.note(reason);
    return nullptr;
}

} // namespace

uint64_t* reserve_in_new_chunk(Thread& thread, size_t words) {
    thread.history.trace_buffer = {};
    recording::Store& store = thread.process->store;
    recording::Header& header = store.header();
    if (load(header.trace_stop_ticks) != 0)
        return nullptr;

    const size_t size = std::clamp<size_t>(2 * thread.history.last_chunk_size, first_chunk, recording::largest_payload);
    const uint64_t before = fetch_add(header.trace_bytes, size);
    if (before + size > thread.process->options.trace_limit)
        return stop_trace(store, recording::trace_limit_reached);
    if (!store.budget.allows(recording::Detail::trace))
        return stop_trace(store, recording::trace_out_of_memory);
    constexpr uint64_t between_checks = uint64_t{1} << 20;
    if (before / between_checks != (before + size) / between_checks && disk_is_nearly_full(store))
        return stop_trace(store, recording::trace_out_of_space);
    auto* chunk =
        static_cast<uint64_t*>(thread.index != 0 ? store.append(recording::Kind::trace, size, thread.index) : nullptr);
    if (!chunk)
        return stop_trace(store, (load(header.notes) & (recording::budget_spent | recording::address_budget_spent)) != 0
                                     ? recording::trace_out_of_memory
                                     : recording::trace_out_of_space);
    thread.history.last_chunk_size = size;
    thread.history.trace_buffer = TraceBuffer(chunk + words, size / sizeof(uint64_t) - words);
    return chunk;
}

} // namespace iogauge::runtime
