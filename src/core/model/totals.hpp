// A thread's counters over all descriptors. Every field is a sum. The structs are stored: append fields, never insert.
#pragma once

#include "core/base/atomic.hpp"
#include "core/model/timebase.hpp"

#include <cerrno>
#include <span>

namespace iogauge {

// Transfers of one kind. A call that moves all it asked for touches only the first three fields.
struct Flow {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Ticks time = 0;      // of the calls that `sized_calls` counts
    Ticks idle_time = 0; // of the others
    uint64_t errors = 0;
    uint64_t interrupted = 0;
    uint64_t would_block = 0;
    uint64_t shorts = 0;
    uint64_t ends_of_file = 0;
    uint64_t unfilled = 0;       // asked for but not moved, by calls that succeeded
    uint64_t callless_bytes = 0; // part of `bytes`: moved by inline stdio code, which makes no call

    [[nodiscard]] Ticks whole_time() const { return time + idle_time; }
    [[nodiscard]] uint64_t sized_calls() const { return calls - errors - ends_of_file; }
    [[nodiscard]] uint64_t requested() const { return bytes + unfilled - callless_bytes; }
};

struct Tally {
    uint64_t calls = 0;
    uint64_t errors = 0;
    Ticks time = 0;

    [[nodiscard]] uint64_t successes() const { return calls - errors; }
};

struct Totals {
    ByDirection<Flow> direct;  // descriptor calls, but for those on sockets
    ByDirection<Flow> socket;  // read, write and their kin on sockets
    ByDirection<Flow> message; // recv and send
    ByDirection<Flow> stream;  // the program's stdio calls
    ByDirection<Flow> buffer;  // the same data, where the stream meets the kernel
    Tally opens;
    Tally closes;
    Tally seeks;
    Tally stats;
    Tally syncs;
    Tally waits;
    Tally other_metadata;
    uint64_t closed_in_ranges = 0;
    uint64_t seek_distance = 0;
    uint64_t mapped_bytes = 0;
    ByDirection<uint64_t> unaccounted_bytes{}; // part of `direct` and `socket`; see Route
    Ticks time_inside_mpi = 0;                 // part of `direct`: transfers that MPI-IO made

    // What appio's READ_ and WRITE_ events count: the calls that the program made, each byte once.
    template <class Field>
    [[nodiscard]] IOGAUGE_INLINE uint64_t of_program(Direction direction, Field field) const {
        return field(direct[direction]) + field(socket[direction]) + field(stream[direction]);
    }

    // Descriptor calls, and streams where they meet the kernel.
    [[nodiscard]] ByDirection<uint64_t> kernel_bytes() const {
        const auto of = [&](Direction way) {
            return direct[way].bytes + socket[way].bytes + message[way].bytes + buffer[way].bytes;
        };
        return {of(reading), of(writing)};
    }

    [[nodiscard]] std::array<const Tally*, 5> metadata() const {
        return {&opens, &closes, &seeks, &stats, &other_metadata};
    }
};

template <class Sums>
std::span<uint64_t, sizeof(Sums) / sizeof(uint64_t)> words_of(Sums& sums) {
    return std::span<uint64_t, sizeof(Sums) / sizeof(uint64_t)>(reinterpret_cast<uint64_t*>(&sums),
                                                                sizeof(Sums) / sizeof(uint64_t));
}

IOGAUGE_INLINE void count(Flow& flow, const Transfer& call) {
    const Outcome& outcome = call.outcome;
    const auto moved = static_cast<uint64_t>(outcome.result);
    bump(flow.calls);
    if (call.not_ready || outcome.error == EAGAIN) [[unlikely]]
        bump(flow.would_block);
    if (outcome.failed() || (moved == 0 && call.direction == reading)) [[unlikely]] {
        bump(outcome.failed() ? flow.errors : flow.ends_of_file);
        bump(flow.interrupted, outcome.error == EINTR);
        bump(flow.idle_time, outcome.time.length());
        return;
    }
    bump(flow.bytes, moved);
    bump(flow.time, outcome.time.length());
    if (moved != call.requested) [[unlikely]] {
        // MSG_TRUNC reports more than was asked for; the wrapped difference still gives the right `requested()`.
        bump(flow.shorts, moved < call.requested);
        bump(flow.unfilled, call.requested - moved);
    }
}

IOGAUGE_INLINE void count(Tally& tally, const Outcome& outcome) {
    bump(tally.calls);
    bump(tally.time, outcome.time.length());
    if (outcome.failed())
        bump(tally.errors);
}

template <class Sums>
void add_sums(Sums& into, Sums from) {
    for (size_t index = 0; index < words_of(into).size(); ++index)
        words_of(into)[index] += words_of(from)[index];
}

inline void merge(Totals& into, const Totals& from) {
    add_sums(into, from);
}

void convert_times(Totals& totals, const Timebase& timebase);

} // namespace iogauge
