#include "library/intercept/liburing.hpp"

#include "library/runtime/own_memory.hpp"
#include "library/runtime/uring/rings.hpp"

namespace iogauge::intercept {
namespace {

using namespace runtime::uring;
using runtime::OwnMemory;

// This is `struct io_uring` in every release of liburing.so.2.
struct LibraryRing {
    struct {
        const uint32_t *head, *tail, *mask, *entries, *flags, *dropped, *array;
        const Submission* submissions;
        uint32_t flushed, prepared;
        size_t size;
        uintptr_t mapping;
        uint32_t unused[4];
    } submitting;
    struct {
        const uint32_t *head, *tail, *mask, *entries, *flags, *overflow;
        const Completion* completions;
        size_t size;
        uintptr_t mapping;
        uint32_t unused[4];
    } completing;
    uint32_t flags;
    int fd;
};

// The libraries before 2.0 have another struct.
bool has_known_layout() {
    static constinit std::optional<bool> is_known;
    if (!is_known) {
        const auto library = object_holding(reinterpret_cast<void*>(real<void()>(Entry::io_uring_submit)));
        is_known = library && library->soname().find(".so.2") != std::string_view::npos;
    }
    return *is_known;
}

// A program may move the struct, but not the ring's memory.
bool is_same(const KnownRing& known, const LibraryRing& ring) {
    return load(known.handle) == ring.completing.tail;
}

IOGAUGE_COLD KnownRing* adopt(Thread& thread, const LibraryRing& ring) {
    runtime::Process& process = *thread.process;
    if (!has_known_layout() || (ring.flags & ~known_setup_flags) != 0) {
        note_unseen(process, recording::ring_unsupported);
        return nullptr;
    }
    OwnMemory memory;
    // The entry of that descriptor is of the set-up that has just been seen, or of the ring before it was resized.
    if (KnownRing* earlier = ring_with_descriptor(process, ring.fd))
        end_ring(thread, memory, *earlier);
    KnownRing* known = add_ring(thread, ring.fd);
    if (!known) {
        note_unseen(process, recording::ring_overrun);
        return nullptr;
    }
    const auto& [submitting, completing, flags, fd] = ring;
    const BrieflyLocked locked(known->lock, thread.identity());
    known->areas = {{{submitting.mapping, submitting.size},
                     {completing.mapping, completing.size},
                     {reinterpret_cast<uintptr_t>(submitting.submissions), sizeof(Submission)}}};
    known->ring.begin({submitting.head, submitting.tail, nullptr, submitting.submissions, completing.head,
                       completing.tail, completing.completions, *submitting.entries, *completing.entries, flags});
    store(known->handle, completing.tail);
    return known;
}

KnownRing* search(const Thread& thread, const LibraryRing& ring) {
    KnownRing* known = load(thread.process->rings);
    while (known && !is_same(*known, ring))
        known = known->next;
    return known;
}

// A ring is new to a forked child, and to a program that loaded libpapi after making it.
IOGAUGE_INLINE KnownRing* find(Thread& thread, const void* handle) {
    const auto& ring = *static_cast<const LibraryRing*>(handle);
    if (thread.last_ring && is_same(*thread.last_ring, ring)) [[likely]]
        return thread.last_ring;
    KnownRing* known = search(thread, ring);
    return thread.last_ring = known ? known : adopt(thread, ring);
}

} // namespace

Thread* enter_for_ring(const void* caller) {
    if (Thread* thread = enter(caller); monitor.papi_code.size == 0 || (thread && monitor.tells_files_apart))
        return thread;
    return runtime::activate_monitor(true) ? enter(caller) : nullptr;
}

void follow_new_ring(Thread& thread, const void* ring) {
    thread.last_ring = adopt(thread, *static_cast<const LibraryRing*>(ring));
}

KnownRing* begin_ring_call(Thread& thread, const void* handle, bool submits, Ticks start) {
    KnownRing* known = find(thread, handle);
    if (!known)
        return nullptr;
    with_ring(thread, *known, [&](Ring& ring) {
        OwnMemory memory;
        known->user = &thread;
        if (ring.has_completions())
            ring.take_completions(thread, memory, {start, start});
        if (submits)
            ring.take_submissions(thread, memory, static_cast<const LibraryRing*>(handle)->submitting.prepared, start);
    });
    return known;
}

void end_ring_call(Thread& thread, KnownRing& known, Interval time) {
    OwnMemory memory;
    with_ring(thread, known, [&](Ring& ring) { ring.take_completions(thread, memory, time); });
}

void leave_ring(Thread& thread, const void* ring) {
    OwnMemory memory;
    if (KnownRing* known = search(thread, *static_cast<const LibraryRing*>(ring)))
        end_ring(thread, memory, *known);
}

void note_registered_files(Thread& thread, const void* handle, unsigned first, const int* descriptors, unsigned count) {
    KnownRing* known = find(thread, handle);
    if (!known)
        return;
    with_ring(thread, *known, [&](Ring& ring) {
        OwnMemory memory;
        if (descriptors)
            ring.files.update(thread, memory, first, reinterpret_cast<uintptr_t>(descriptors), count);
        else
            ring.files.clear();
    });
}

} // namespace iogauge::intercept
