#include "library/runtime/uring/rings.hpp"

namespace iogauge::runtime::uring {
namespace {

template <class Condition>
KnownRing* find_ring(const Process& process, Condition condition) {
    KnownRing* known = load(process.rings);
    while (known && !(load(known->is_taken) && condition(*known)))
        known = known->next;
    return known;
}

KnownRing* ring_meant_by(const Thread& thread, int number, bool is_registered) {
    if (!is_registered)
        return ring_with_descriptor(*thread.process, number);
    return find_ring(*thread.process, [&](const KnownRing& known) {
        return known.registered_index == number && known.registered_by == thread.tid;
    });
}

KnownRing* entered_ring(const Thread& thread, const SystemCall& call) {
    return ring_meant_by(thread, static_cast<int>(call.arguments[0]),
                         (call.arguments[3] & enters_registered_ring) != 0);
}

template <class T>
const T* part_of(const KnownRing::Mapping& area, size_t offset, size_t count = 1) {
    return offset + count * sizeof(T) <= area.size ? reinterpret_cast<const T*>(area.readable + offset) : nullptr;
}

// Returns nothing until the program has mapped all parts.
std::optional<View> view_of(const KnownRing& known) {
    const Parameters& parameters = known.parameters;
    const auto& submitting = known.areas[submission_ring];
    const bool is_shared = known.areas[completion_ring].size == 0 && (parameters.features & has_single_mapping) != 0;
    const auto& completing = known.areas[is_shared ? submission_ring : completion_ring];
    const auto size = [&](uint32_t count, SetupFlag large) {
        return size_t{count} << ((parameters.flags & large) != 0);
    };
    const bool has_array = (parameters.flags & has_no_array) == 0;
    const View view{
        part_of<uint32_t>(submitting, parameters.submission_offsets.head),
        part_of<uint32_t>(submitting, parameters.submission_offsets.tail),
        has_array ? part_of<uint32_t>(submitting, parameters.submission_offsets.array, parameters.submissions)
                  : nullptr,
        part_of<Submission>(known.areas[submission_entries], 0, size(parameters.submissions, large_submissions)),
        part_of<uint32_t>(completing, parameters.completion_offsets.head),
        part_of<uint32_t>(completing, parameters.completion_offsets.tail),
        part_of<Completion>(completing, parameters.completion_offsets.completions,
                            size(parameters.completions, large_completions)),
        parameters.submissions,
        parameters.completions,
        parameters.flags};
    const bool is_whole = view.submission_head && view.submission_tail && (view.array || !has_array) &&
                          view.submissions && view.completion_head && view.completion_tail && view.completions;
    return is_whole ? std::optional(view) : std::nullopt;
}

void unshare_areas(const Process& process, KnownRing& known) {
    for (KnownRing::Mapping& area : known.areas)
        if (const KnownRing::Mapping mapping = std::exchange(area, {}); mapping.readable)
            process.inspector().unshare(mapping.readable, mapping.size);
}

void register_ring_descriptors(const Thread& thread, std::span<const Resources> entries) {
    for (const Resources& entry : entries) {
        if (KnownRing* earlier = ring_meant_by(thread, static_cast<int>(entry.number), true))
            earlier->registered_index = -1;
        if (KnownRing* known = ring_with_descriptor(*thread.process, static_cast<int>(entry.data))) {
            known->registered_index = static_cast<int>(entry.number);
            known->registered_by = thread.tid;
        }
    }
}

} // namespace

KnownRing* add_ring(Thread& thread, int fd) {
    Process& process = *thread.process;
    note_ring_closing(process, fd);
    KnownRing* known = load(process.rings);
    while (known && !replace_if(known->is_taken, false, true))
        known = known->next;
    if (!known && (known = process.make<KnownRing>()))
        push_front(process.rings, known, &KnownRing::next);
    if (known) {
        known->user = &thread;
        store(known->fd, fd);
    }
    return known;
}

KnownRing* ring_with_descriptor(const Process& process, int fd) {
    return find_ring(process, [=](const KnownRing& known) { return fd >= 0 && load(known.fd) == fd; });
}

void end_ring(Thread& thread, Memory& memory, KnownRing& known) {
    const BrieflyLocked locked(known.lock, thread.identity());
    if (!locked)
        note_unseen(*thread.process, recording::ring_bypassed);
    else
        known.ring.end(thread, memory);
    known.fd = known.registered_index = -1;
    known.handle = nullptr;
    known.parameters = {};
    if (locked) { // Otherwise the entry is never found again.
        unshare_areas(*thread.process, known);
        store(known.is_taken, false);
    }
}

void record_setup(Thread& thread, const Outcome& outcome, const Parameters* parameters) {
    if (outcome.failed())
        return;
    constexpr uint32_t understood = known_setup_flags & ~(in_own_memory | has_no_descriptor);
    const bool is_understood = parameters && (parameters->flags & ~understood) == 0;
    if (!is_understood && thread.is_in_liburing) // Its struct will tell where the ring is.
        return;
    record_new_descriptor(thread, outcome);
    if (KnownRing* known = is_understood ? add_ring(thread, static_cast<int>(outcome.result)) : nullptr)
        known->parameters = *parameters;
    else
        note_unseen(*thread.process, recording::ring_unsupported);
}

bool record_ring_mapping(Thread& thread, const SystemCall& call) {
    const auto fd = static_cast<int>(call.arguments[4]);
    KnownRing* known = ring_with_descriptor(*thread.process, fd);
    const uint64_t offset = call.arguments[5];
    if (!known)
        return thread.is_in_liburing;
    const BrieflyLocked locked(known->lock, thread.identity());
    if (!locked || known->ring.is_live() || offset % area_spacing != 0 || offset / area_spacing > submission_entries ||
        known->areas[offset / area_spacing].readable)
        return true;
    const auto address = static_cast<uintptr_t>(call.outcome.result);
    const size_t size = call.arguments[1];
    const std::byte* readable = thread.process->inspector().share(fd, offset, address, size);
    known->areas[offset / area_spacing] = {address, readable ? size : 0, readable};
    if (const auto view = view_of(*known))
        known->ring.begin(*view);
    return true;
}

void begin_enter(Thread& thread, Memory& memory, const SystemCall& call) {
    KnownRing* known = entered_ring(thread, call);
    if (!known)
        return;
    with_ring(thread, *known, [&](Ring& ring) {
        const Ticks start = call.outcome.time.start;
        known->user = &thread;
        ring.take_completions(thread, memory, {start, start});
        // A kernel that polls may take an entry, and the program may then fill it again, while it is being read.
        if (static_cast<uint32_t>(call.arguments[1]) != 0 && (ring.view().flags & kernel_polls) == 0)
            ring.take_submissions(thread, memory, load(*ring.view().submission_tail), start);
    });
}

void record_enter(Thread& thread, Memory& memory, const SystemCall& call) {
    KnownRing* known = entered_ring(thread, call);
    if (known && known->ring.is_live())
        with_ring(thread, *known, [&](Ring& ring) { ring.take_completions(thread, memory, call.outcome.time); });
    else if (call.outcome.result > 0)
        note_unseen(*thread.process, recording::ring_bypassed);
}

void record_register(Thread& thread, Memory& memory, const SystemCall& call) {
    const auto operation = static_cast<uint32_t>(call.arguments[1]);
    KnownRing* known =
        ring_meant_by(thread, static_cast<int>(call.arguments[0]), (operation & registers_on_registered_ring) != 0);
    if (!known || call.outcome.failed())
        return;
    const uintptr_t argument = call.arguments[2];
    const auto done = static_cast<uint32_t>(call.outcome.result);
    const auto resources = [&](size_t count) {
        const auto* first = static_cast<const Resources*>(memory.view(argument, count * sizeof(Resources)));
        return std::span(first, first ? count : 0);
    };
    const auto update = [&](uint32_t first, uintptr_t descriptors, uint32_t count) {
        if (const BrieflyLocked locked(known->lock, thread.identity()); locked)
            known->ring.files.update(thread, memory, first, descriptors, count);
        else
            note_unseen(*thread.process, recording::ring_bypassed);
    };
    switch (operation & ~registers_on_registered_ring) {
    case register_files:
        return update(0, argument, call.arguments[3]);
    case register_tagged_files: // Its descriptors' address follows a reserved word.
        if (const auto words = resources(2); !words.empty())
            update(0, std::bit_cast<std::array<uint64_t, 2>>(words[1])[0], words[0].number);
        return;
    case update_files:
    case update_tagged_files:
        for (const Resources& change : resources(1))
            update(change.number, change.data, done);
        return;
    case unregister_files:
        return with_ring(thread, *known, [](Ring& ring) { ring.files.clear(); });
    case register_rings:
        return register_ring_descriptors(thread, resources(done));
    case resize_rings:
        note_unseen(*thread.process, recording::ring_unsupported);
        return end_ring(thread, memory, *known);
    default:
        return;
    }
}

// A ring lives on while it is mapped.
void note_ring_closing(const Process& process, int fd) {
    KnownRing* known = ring_with_descriptor(process, fd);
    if (!known)
        return;
    store(known->fd, -1);
    if (!known->handle && std::ranges::none_of(known->areas, &KnownRing::Mapping::readable))
        store(known->is_taken, false);
}

void note_ring_unmapping(Thread& thread, Memory& memory, uintptr_t start, size_t size) {
    const auto is_unmapped = [=](const KnownRing::Mapping& area) {
        return area.address != 0 && start < area.address + area.size && area.address < start + size;
    };
    for (KnownRing* known = load(thread.process->rings); known; known = known->next)
        if (load(known->is_taken) && std::ranges::any_of(known->areas, is_unmapped))
            end_ring(thread, memory, *known);
}

void poll_rings(Thread& thread, Memory& memory, bool of_all_threads) {
    for (KnownRing* known = load(thread.process->rings); known; known = known->next)
        if (load(known->is_taken) && (of_all_threads || known->user == &thread))
            with_ring(thread, *known, [&](Ring& ring) { ring.poll(thread, memory); });
}

void finish_rings(Thread& thread, Memory& memory) {
    poll_rings(thread, memory, true);
    for (KnownRing* known = load(thread.process->rings); known; known = known->next)
        with_ring(thread, *known, [&](const Ring& ring) { ring.note_unfinished(*thread.process); });
    thread.process->store.withdraw(recording::awaits_ring);
}

void note_if_unknown_ring(const Process& process, uintptr_t address) {
    const auto is_known = [=](const KnownRing& known) {
        return std::ranges::count(known.areas, address, &KnownRing::Mapping::address) != 0;
    };
    if (!find_ring(process, is_known))
        note_unseen(process, recording::ring_bypassed);
}

void release_rings(Process& process) {
    for (KnownRing* known = std::exchange(process.rings, nullptr); known; known = known->next) {
        unshare_areas(process, *known);
        known->ring.~Ring();
    }
}

} // namespace iogauge::runtime::uring
