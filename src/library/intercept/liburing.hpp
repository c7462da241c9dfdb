// The formulas of events/entry_points.tsv for liburing, which makes its system calls inline.
#pragma once

#include "library/intercept/descriptors.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept {

// A ring cannot be found out later, so a program that links libpapi is measured from its first one on.
Thread* enter_for_ring(const void* caller);

// `ring` is liburing's struct.
void follow_new_ring(Thread& thread, const void* ring);
// Returns null if the ring cannot be followed.
runtime::uring::KnownRing* begin_ring_call(Thread& thread, const void* ring, bool submits, Ticks start);
void end_ring_call(Thread& thread, runtime::uring::KnownRing& known, Interval time);
void leave_ring(Thread& thread, const void* ring);
void note_registered_files(Thread& thread, const void* ring, unsigned first, const int* descriptors, unsigned count);

// The struct is not complete after this, so the ring is followed from its first use.
template <class Real>
int maps_ring(const Call<Real>& call) {
    Thread* thread = enter_for_ring(call.caller);
    if (!thread)
        return call();
    const bool is_nested = std::exchange(thread->is_in_liburing, true);
    const int result = call();
    thread->is_in_liburing = is_nested;
    return result;
}

template <class Real>
int makes_ring(const Call<Real>& call, const void* ring) {
    const int result = maps_ring(call);
    if (Thread* thread = result >= 0 ? enter(call.caller) : nullptr; thread && !thread->is_in_liburing)
        follow_new_ring(*thread, ring);
    return result;
}

template <class Real>
int sets_up_ring(const Call<Real>& call, unsigned entries, void* parameters) {
    enter_for_ring(call.caller);
    return as(call, SYS_io_uring_setup, entries, parameters);
}

inline constexpr bool submitting = true;
inline constexpr bool waiting = false;

template <class Real>
IOGAUGE_INLINE int uses_ring(const Call<Real>& call, const void* ring, bool submits) {
    Thread* thread = enter(call.caller);
    if (!thread)
        return call();
    const Ticks start = start_clock();
    runtime::uring::KnownRing* known = begin_ring_call(*thread, ring, submits, start);
    const int result = call();
    if (known)
        end_ring_call(*thread, *known, {start, start != 0 ? now() : 0});
    thread->finish_call(call.caller);
    return result;
}

template <class Real>
void destroys_ring(const Call<Real>& call, const void* ring) {
    if (Thread* thread = enter(call.caller))
        leave_ring(*thread, ring);
    call();
}

// An update returns how many of the files it has taken. Null `descriptors` stand for an empty table.
template <class Real>
int registers_files(const Call<Real>& call, const void* ring, const int* descriptors, unsigned count,
                    std::optional<unsigned> first = {}) {
    const int result = call();
    if (Thread* thread = result >= 0 ? enter(call.caller) : nullptr)
        note_registered_files(*thread, ring, first.value_or(0), descriptors, first ? result : count);
    return result;
}

} // namespace iogauge::intercept
#pragma GCC visibility pop
