// Appending to a thread's trace. Safe in a signal handler, and a kill at any instruction loses one event at most.
#pragma once

#include "core/recording/trace.hpp"
#include "library/runtime/process.hpp"

namespace iogauge::runtime {

// Appends a new piece of trace and returns its first words, or null once the trace has stopped.
uint64_t* reserve_in_new_chunk(Thread& thread, size_t words);

// `thread` is one of the program's, never a library's counters. Check `keeps_trace` first.
template <class... Words>
IOGAUGE_INLINE void append_event(Thread& thread, recording::EventHead head, Words... rest) {
    constexpr size_t words = 1 + sizeof...(rest);
    static_assert(words <= recording::EventWords{}.size());
    uint64_t* place = thread.history.trace_buffer.take(words);
    if (!place && !(place = reserve_in_new_chunk(thread, words))) [[unlikely]]
        return;
    // The next system call would wait for a store that has missed the cache.
    __builtin_prefetch(place + 4 * arch::cache_line / sizeof *place, 1);
    const recording::EventHead unfinished{static_cast<uint64_t>(recording::EventKind::unfinished), words, 0, 0, 0};
    store(*place, std::bit_cast<uint64_t>(unfinished));
    signal_fence();
    uint64_t* next = place;
    ((*++next = static_cast<uint64_t>(rest)), ...);
    head.words = words;
    store(*place, std::bit_cast<uint64_t>(head));
}

template <class... Words>
IOGAUGE_INLINE void append_event(Thread& thread, recording::EventKind kind, uint32_t detail, uint32_t subject,
                                 Ticks time, Words... rest) {
    append_event(thread, {static_cast<uint64_t>(kind), 0, detail, subject, 0}, time, rest...);
}

IOGAUGE_INLINE void append_event(Thread& thread, const recording::IoEvent& event) {
    if (event.site != 0)
        append_event(thread, event.head(), event.time.start, event.low_word(), event.high_word(), event.site);
    else if (event.high_word() != 0)
        append_event(thread, event.head(), event.time.start, event.low_word(), event.high_word());
    else
        append_event(thread, event.head(), event.time.start, event.low_word());
}

} // namespace iogauge::runtime
