// A process's rings of io_uring, as its system calls and liburing's functions make them known.
#pragma once

#include "core/base/brief_lock.hpp"
#include "library/runtime/uring/ring.hpp"

namespace iogauge::runtime::uring {

// An entry is never freed, but is used again for a later ring.
struct KnownRing {
    struct Mapping {
        uintptr_t address = 0; // in the program
        size_t size = 0;
        const std::byte* readable = nullptr;
    };

    KnownRing* next = nullptr;
    bool is_taken = true;
    int fd = -1;
    const void* handle = nullptr; // an address by which liburing's struct is recognised
    int registered_index = -1;    // which holds only for one thread
    int registered_by = 0;
    const Thread* user = nullptr;
    Parameters parameters{};
    std::array<Mapping, 3> areas{};
    BriefLock lock;
    Ring ring;
};

// Runs `step` with the ring's lock held, if the ring is live.
template <class Step>
IOGAUGE_INLINE void with_ring(Thread& thread, KnownRing& known, Step step) {
    const BrieflyLocked locked(known.lock, thread.identity(), is_single_threaded && *is_single_threaded);
    if (!locked) [[unlikely]]
        note_unseen(*thread.process, recording::ring_bypassed);
    else if (known.ring.is_live())
        step(known.ring);
}

// Null when out of memory.
KnownRing* add_ring(Thread& thread, int fd);
KnownRing* ring_with_descriptor(const Process& process, int fd);
void end_ring(Thread& thread, Memory& memory, KnownRing& known);

// These are for the system calls, and take their arguments.
void record_setup(Thread& thread, const Outcome& outcome, const Parameters* parameters);
// False if the descriptor is no ring's.
bool record_ring_mapping(Thread& thread, const SystemCall& call);
void begin_enter(Thread& thread, Memory& memory, const SystemCall& call);
void record_enter(Thread& thread, Memory& memory, const SystemCall& call);
void record_register(Thread& thread, Memory& memory, const SystemCall& call);

// These come before the real call.
void note_ring_closing(const Process& process, int fd);
void note_ring_unmapping(Thread& thread, Memory& memory, uintptr_t start, size_t size);

// Counts the results that the program has taken from its rings without a call. `of_all_threads` includes the rings that
// another thread used last.
void poll_rings(Thread& thread, Memory& memory, bool of_all_threads);
// The same, for a program that is about to end.
void finish_rings(Thread& thread, Memory& memory);
// Notes a ring in /proc/PID/maps that is not followed.
void note_if_unknown_ring(const Process& process, uintptr_t address);
void release_rings(Process& process);

} // namespace iogauge::runtime::uring
