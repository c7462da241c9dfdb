// A thread's counters over all descriptors. events/thread_totals.tsv declares and describes the fields.
#pragma once

#include "core/base/atomic.hpp"
#include "core/model/states.hpp"
#include "core/model/timebase.hpp"
#include "generated_totals.inc"

#include <cerrno>
#include <span>

namespace iogauge {

// Transfers of one kind. A call that moves all it asked for touches only the first three fields.
struct Flow {
    IOGAUGE_FIELDS_OF_FLOW

    [[nodiscard]] Ticks whole_time() const { return time + idle_time; }
    [[nodiscard]] uint64_t sized_calls() const { return calls - errors - ends_of_file; }
    [[nodiscard]] uint64_t requested() const { return bytes + unfilled - callless_bytes; }
};

struct Tally {
    IOGAUGE_FIELDS_OF_TALLY

    [[nodiscard]] uint64_t successes() const { return calls - errors; }
};

struct Totals {
    IOGAUGE_FIELDS_OF_TOTALS

    // What appio's READ_ and WRITE_ events count: the calls that the program made, each byte once.
    template <class Field>
    [[nodiscard]] IOGAUGE_INLINE uint64_t of_program(Direction direction, Field field) const {
        return field(direct[direction]) + field(socket[direction]) + field(stream[direction]);
    }

    // The bytes of descriptor calls, and of the system calls that fill and empty the streams' buffers.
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

// Null for reads and writes.
inline Tally Totals::*tally_of(IoOperation operation) {
#define IOGAUGE_TALLY(name, tally) &Totals::tally,
    static constexpr Tally Totals::*tallies[] = {nullptr, nullptr, IOGAUGE_TALLIES(IOGAUGE_TALLY)};
#undef IOGAUGE_TALLY
    return tallies[static_cast<size_t>(operation)];
}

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

// For any operation but a read or a write.
inline void count(Totals& totals, IoOperation operation, const Outcome& outcome) {
    count(totals.*tally_of(operation), outcome);
    if (operation > IoOperation::other)
        count(totals.other_metadata, outcome);
}

template <class Sums>
void add_sums(Sums& into, Sums from) {
    for (size_t index = 0; index < words_of(into).size(); ++index)
        words_of(into)[index] += words_of(from)[index];
}

// Takes `part` off `whole`, where each field stops at 0. Returns what was taken.
template <class Sums>
Sums take_sums(Sums& whole, Sums part) {
    for (size_t index = 0; index < words_of(whole).size(); ++index) {
        words_of(part)[index] = std::min(words_of(part)[index], words_of(whole)[index]);
        words_of(whole)[index] -= words_of(part)[index];
    }
    return part;
}

inline void merge(Totals& into, const Totals& from) {
    add_sums(into, from);
}

void convert_times(Totals& totals, const Timebase& timebase);

} // namespace iogauge
