// The counters of timer states. The structs are stored: append fields, never insert. All zeroes is a valid record.
#pragma once

#include "core/model/mpi.hpp"
#include "core/model/totals.hpp"

namespace iogauge {

// A reading of a thread's clock and counters, or a sum of differences between readings.
struct Activity {
    Ticks time = 0;
    ByDirection<uint64_t> io_bytes{};
    uint64_t io_calls = 0;
    Ticks io_time = 0;
    ByDirection<uint64_t> mpi_bytes{};
    uint64_t mpi_calls = 0;
    Ticks mpi_time = 0;

    // A stream's I/O is taken from its buffer's system calls, or without the stdio hooks from the program's calls.
    IOGAUGE_INLINE static Activity of(Ticks time, const Totals& totals, bool streams_hooked, const MpiCalls& mpi) {
        Activity reading{.time = time, .mpi_bytes = mpi.bytes, .mpi_calls = mpi.calls, .mpi_time = mpi.time};
        const auto add_flows = [&](const ByDirection<Flow>& flows) {
            for (const Direction direction : directions) {
                reading.io_bytes[direction] += flows[direction].bytes;
                reading.io_calls += flows[direction].calls;
                reading.io_time += flows[direction].whole_time();
            }
        };
        const auto add_tallies = [&](const auto&... tallies) {
            reading.io_calls += (tallies.calls + ...);
            reading.io_time += (tallies.time + ...);
        };
        add_flows(totals.direct);
        add_flows(totals.socket);
        add_flows(totals.message);
        add_flows(streams_hooked ? totals.buffer : totals.stream);
        add_tallies(totals.opens, totals.closes, totals.seeks, totals.stats, totals.syncs, totals.other_metadata);
        return reading;
    }

    // Field by field, and wrapping.
    template <class Operation>
    [[nodiscard]] IOGAUGE_INLINE Activity with(const Activity& other, Operation operation) const {
        const auto both = [&](const ByDirection<uint64_t>& own, const ByDirection<uint64_t>& others) {
            return ByDirection<uint64_t>{operation(own[0], others[0]), operation(own[1], others[1])};
        };
        return {operation(time, other.time),         both(io_bytes, other.io_bytes),
                operation(io_calls, other.io_calls), operation(io_time, other.io_time),
                both(mpi_bytes, other.mpi_bytes),    operation(mpi_calls, other.mpi_calls),
                operation(mpi_time, other.mpi_time)};
    }
    IOGAUGE_INLINE Activity operator+(const Activity& other) const {
        return with(other, [](uint64_t left, uint64_t right) { return left + right; });
    }
    IOGAUGE_INLINE Activity operator-(const Activity& other) const {
        return with(other, [](uint64_t left, uint64_t right) { return left - right; });
    }
};

// It is a single word, so that a process that is killed leaves it either running or stopped, and never in between.
class Stopwatch {
public:
    [[nodiscard]] bool is_running() const { return word_ % 2 != 0; }
    // While it runs, `now` must not be before its start.
    [[nodiscard]] Ticks elapsed(Ticks now) const { return (word_ + (is_running() ? 2 * now : 0)) / 2; }
    void start(Ticks now) { store(word_, 2 * (elapsed(now) - now) + 1); }
    void stop(Ticks now) { store(word_, 2 * elapsed(now)); }

private:
    uint64_t word_ = 0;
};

// One slot's use of one state or event. Whenever its writer is killed, `depth` says which of the two sums holds.
struct RegionTotals {
    uint64_t entries = 0;
    uint64_t moments = 0;
    uint64_t cut_short = 0; // entries that ended with an outer state, or with their thread
    uint64_t depth = 0;     // how many times it is open
    Ticks latest = 0;       // its last entry, exit or moment
    Ticks ends_by = 0;      // Unless 0, the slot's open states had ended by then without an exit.
    Stopwatch self;
    Activity closed; // while `depth` is 0, the sum
    Activity opened; // otherwise, the sum less the reading at the outermost entry
};

} // namespace iogauge
